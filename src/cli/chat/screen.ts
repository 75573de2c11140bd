/** Starts from the second column, since tmux keeps in its history a screen that is erased from the corner. */
const ERASE_BELOW = "\r\x1b[K\x1b[C\x1b[J\r";
const NO_WRAP = "\x1b[?7l";
const WRAP = "\x1b[?7h";
const HIDE_CURSOR = "\x1b[?25l";
const SHOW_CURSOR = "\x1b[?25h";
/**
 * Reaches the next row by running off the right edge, so the live rows are one wrapped line that holds the cursor.
 * Were they separate lines, narrowing an xterm.js window would move them out from under it.
 */
const NEXT_ROW = `${WRAP}\x1b[9999C  \r${NO_WRAP}`;

/**
 * A terminal as rows printed for good, which scroll away as usual, above a few live rows that are redrawn.
 *
 * The real cursor rests, hidden, at the start of the live rows. Terminals disagree on how wide an emoji is and on
 * how a resize moves text, so counting rows back up would sometimes miss; erasing down from there never does.
 */
export class Screen {
  constructor(private readonly stream: NodeJS.WriteStream) {}

  get columns(): number {
    // The last column stays empty: terminals differ on where writing to it leaves the cursor.
    return Math.max((this.stream.columns || 80) - 1, 4);
  }

  get rows(): number {
    return this.stream.rows || 24;
  }

  draw(printed: string[], live: string[]): void {
    const shown = live.slice(-this.rows);
    const up = shown.length > 1 ? `\x1b[${shown.length - 1}A` : "";
    this.stream.write(`${HIDE_CURSOR}${print(printed)}${NO_WRAP}${shown.join(NEXT_ROW)}${WRAP}\r${up}`);
  }

  /** Leaves the terminal as a shell expects it. */
  release(printed: string[] = []): void {
    this.stream.write(print(printed) + SHOW_CURSOR);
  }
}

function print(rows: string[]): string {
  return ERASE_BELOW + rows.map((row) => `${row}\r\n`).join("");
}
