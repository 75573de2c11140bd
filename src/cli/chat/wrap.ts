import stringWidth from "string-width";

const graphemes = new Intl.Segmenter();

/** Segmenting takes time quadratic in the text's length, so it only gets as much as could fill a row. */
const MOST_UNITS_IN_A_COLUMN = 16;

export interface Row {
  text: string;
  /** Where the row's text starts in what was wrapped. */
  start: number;
}

/** The length of the longest start of `line` that fits; never 0 for a line with anything in it. */
export function fittingLength(line: string, columns: number): number {
  if (/^[ -~]*$/.test(line.slice(0, columns + 1))) return Math.min(line.length, columns);
  const head = line.slice(0, columns * MOST_UNITS_IN_A_COLUMN);
  let used = 0;
  for (const { segment, index } of graphemes.segment(head)) {
    used += stringWidth(segment);
    if (used > columns && index > 0) return index;
  }
  return head.length;
}

export function firstGrapheme(text: string): string {
  return graphemes.segment(text).containing(0)?.segment ?? "";
}

/**
 * Wraps `text` at words, from offset `from`; every row but the text's first leaves room for an indent.
 * More text changes only the last row, so the others can be printed for good while a reply streams.
 */
export function wrap(text: string, columns: number, indent: number, from = 0): Row[] {
  const rows: Row[] = [];
  for (let start = from; start < text.length; ) {
    const newline = text.indexOf("\n", start);
    const line = text.slice(start, newline < 0 ? undefined : newline);
    const end = breakPoint(line, Math.max(start === 0 ? columns : columns - indent, 1));
    rows.push({ text: line.slice(0, end).trimEnd(), start });
    const rest = line.slice(end).trimStart();
    start += rest ? line.length - rest.length : line.length + 1;
  }
  return rows;
}

function breakPoint(line: string, columns: number): number {
  const end = fittingLength(line, columns);
  // Scripts written in wide characters have no spaces, and break anywhere.
  if (end === line.length || /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(line.slice(end))) return end;
  const space = line.lastIndexOf(" ", end);
  return space > 0 && line.slice(0, space).trim() ? space : end;
}
