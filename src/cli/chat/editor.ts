import { createInterface, emitKeypressEvents, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import type { ScreenView } from "./screen-view.js";

interface EditorOptions {
  stdin: NodeJS.ReadStream;
  stdout: NodeJS.WriteStream;
  view: ScreenView;
  /** The ways to finish the text before the cursor, and the end of that text which they replace. */
  complete(before: string): [choices: string[], replaced: string];
  onLine(line: string): void;
  onEnd(): void;
  onInterrupt(): void;
}

const MARK_PASTES = "\x1b[?2004h";
const UNMARK_PASTES = "\x1b[?2004l";

/** What a pasted newline and tab look like until the line is sent. */
const NEWLINE = "␊";
const TAB = "␉";

/** Edits the input line. Readline keeps the text, the history and the key bindings; the view draws. */
export function openEditor({ stdin, stdout, view, ...on }: EditorOptions): { close(): void } {
  let choices: string[] = [];
  let pasted: string | undefined;
  let open = true;

  const editor = createInterface({
    input: new PassThrough(),
    terminal: true,
    historySize: 200,
    completer(before: string): [string[], string] {
      const [found, replaced] = on.complete(before);
      if (found.length > 1) choices = found;
      return [found, replaced];
    },
  });
  editor.on("line", (line) => on.onLine(line.replaceAll(NEWLINE, "\n").replaceAll(TAB, "\t")));

  function press(text: string | undefined, key: Key): void {
    choices = [];
    if (key.name === "paste-start") pasted = "";
    else if (key.name === "paste-end") endPaste();
    else if (pasted !== undefined) pasted += text ?? "";
    else if (key.ctrl && key.name === "c") on.onInterrupt();
    else if (key.ctrl && key.name === "d" && editor.line === "") on.onEnd();
    else if (key.ctrl && key.name === "z") suspend();
    else if (key.ctrl && key.name === "l") stdout.write("\x1b[H");
    else editor.write(text, key);
    show();
  }

  /** A paste of many lines is one message, and waits for Enter. */
  function endPaste(): void {
    editor.write((pasted ?? "").replace(/\r\n?|[\n\u2028\u2029]/g, NEWLINE).replaceAll("\t", TAB));
    pasted = undefined;
  }

  function suspend(): void {
    if (process.platform === "win32") return;
    view.release();
    setRaw(false);
    // The whole group, as the terminal would: a shell that started npm waits for npm to stop.
    process.kill(0, "SIGTSTP");
    setRaw(true);
  }

  function setRaw(raw: boolean): void {
    stdin.setRawMode(raw);
    stdout.write(raw ? MARK_PASTES : UNMARK_PASTES);
  }

  function show(): void {
    if (open) view.setInput({ line: editor.line, cursor: editor.cursor, choices });
  }

  emitKeypressEvents(stdin);
  setRaw(true);
  stdin.on("keypress", press).on("end", on.onEnd).resume();
  show();

  return {
    close() {
      open = false;
      stdin.off("keypress", press).off("end", on.onEnd).pause();
      setRaw(false);
      editor.close();
    },
  };
}
