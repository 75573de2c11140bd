import { styleText } from "node:util";
import { plain } from "../../protocol/plain.js";
import { type Entry, INDENT } from "./view.js";
import { type Row, wrap } from "./wrap.js";

/** One at a time: given a list of styles, Node 20's `styleText` ignores NO_COLOR. */
type Style = Extract<Parameters<typeof styleText>[0], string>;

/** Red is kept for errors. */
const SPEAKER_COLOURS: Style[] = [
  "cyan",
  "magenta",
  "green",
  "yellow",
  "blue",
  "cyanBright",
  "magentaBright",
  "greenBright",
  "yellowBright",
  "blueBright",
];

const LOOKS = {
  title: { mark: "", style: "bold" },
  note: { mark: "· ", style: "dim" },
  notice: { mark: "· ", style: "dim" },
  error: { mark: "! ", style: "red" },
} as const;

/** An entry as one safe string, before wrapping and colour. */
export function sourceOf(entry: Entry): string {
  const text = plain(entry.text).replaceAll("\t", "    ").trim();
  return (entry.kind === "speech" ? `${plain(entry.speaker)}: ` : LOOKS[entry.kind].mark) + text;
}

/** How entries look on one terminal. */
export class Theme {
  private readonly colours = new Map<string, Style>();

  constructor(private readonly stream: NodeJS.WriteStream) {}

  paint(style: Style, text: string): string {
    return text && styleText(style, text, { stream: this.stream });
  }

  /** The entry's rows from offset `from` of its source, indented and coloured. */
  rows(entry: Entry, columns: number, from = 0): Row[] {
    return wrap(sourceOf(entry), columns, INDENT.length, from).map((row) => ({
      start: row.start,
      text: (row.start > 0 ? INDENT : "") + this.paintRow(entry, row),
    }));
  }

  private paintRow(entry: Entry, { text, start }: Row): string {
    if (entry.kind !== "speech") return this.paint(LOOKS[entry.kind].style, text);
    const label = Math.max(plain(entry.speaker).length + 1 - start, 0);
    return (
      this.paint(
        "bold",
        this.paint(this.colourOf(entry.speaker.replace(/ \(whispering to .*/, "")), text.slice(0, label)),
      ) + text.slice(label)
    );
  }

  /** In order of first speech, so that no two share a colour until the colours run out. */
  private colourOf(speaker: string): Style {
    const colour =
      this.colours.get(speaker) ?? (SPEAKER_COLOURS[this.colours.size % SPEAKER_COLOURS.length] as Style);
    this.colours.set(speaker, colour);
    return colour;
  }
}
