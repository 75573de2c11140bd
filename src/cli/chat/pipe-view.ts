import { plain } from "../../protocol/plain.js";
import { correction, type Entry, INDENT, type View } from "./view.js";

type Write = (text: string) => void;

/** The chat as plain text that is only ever appended to. */
export class PipeView implements View {
  /** What has been written of the reply in progress, if there is one. */
  private written: string | undefined;
  private readonly waiting: Entry[] = [];

  constructor(
    private readonly out: Write,
    private readonly err: Write,
  ) {}

  add(entry: Entry): void {
    if (entry.kind === "notice" || entry.kind === "error") this.err(`${block(entry)}\n`);
    else if (this.written === undefined) this.out(`${block(entry)}\n`);
    else this.waiting.push(entry);
  }

  stream(speaker: string, text: string): void {
    const whole = plain(text).trim() && block({ kind: "speech", speaker, text });
    const written = this.written ?? "";
    this.written = whole;
    if (!whole.startsWith(written)) this.out(`\n${block(correction(speaker))}\n${whole}`);
    else if (whole !== written) this.out(whole.slice(written.length));
  }

  endReply(remark?: Entry): void {
    if (this.written) this.out("\n");
    this.written = undefined;
    if (remark) this.add(remark);
    for (const entry of this.waiting.splice(0)) this.add(entry);
  }

  setStatus(): void {
    // A pipe cannot take a line back.
  }

  close(): void {
    this.endReply();
  }
}

function block(entry: Entry): string {
  const text = plain(entry.text)
    .trim()
    .replace(/\n(?!\n)/g, `\n${INDENT}`);
  if (entry.kind === "speech") return `${plain(entry.speaker)}: ${text}`;
  // No name starts with "#".
  return entry.kind === "title" || entry.kind === "note" ? `# ${text}` : text;
}
