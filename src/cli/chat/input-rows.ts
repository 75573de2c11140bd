import { plain } from "../../protocol/plain.js";
import { INDENT } from "./view.js";
import { firstGrapheme, fittingLength } from "./wrap.js";

export interface Input {
  line: string;
  cursor: number;
  /** What Tab could have meant. */
  choices: string[];
}

const PROMPT = "> ";

/** The typed line as at most `height` rows that include the cursor. */
export function inputRows({ line, cursor }: Input, columns: number, height: number): string[] {
  // The space gives the cursor a cell at the end of the line.
  const text = `${plain(line)} `;
  const at = plain(line.slice(0, cursor)).length;
  const rows: string[] = [];
  for (let start = 0; start < text.length && (start <= at || rows.length < height); ) {
    const row = text.slice(start, start + fittingLength(text.slice(start), columns - PROMPT.length));
    rows.push((start === 0 ? PROMPT : INDENT) + withCursor(row, at - start));
    start += row.length;
  }
  return rows.slice(-height);
}

/** Not through `styleText`: inverse video is no colour, and the cursor must show under NO_COLOR too. */
function withCursor(row: string, at: number): string {
  if (at < 0 || at >= row.length) return row;
  const cell = firstGrapheme(row.slice(at));
  return `${row.slice(0, at)}\x1b[7m${cell}\x1b[27m${row.slice(at + cell.length)}`;
}
