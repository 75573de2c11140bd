/** One block of the transcript. */
export type Entry =
  | { kind: "speech"; speaker: string; text: string }
  /** `notice` and `error` are about this terminal or a fault; the others are the session's own story. */
  | { kind: "title" | "note" | "notice" | "error"; text: string };

/** Where the chat is drawn. A view makes all text safe for a terminal, so callers pass it as it came. */
export interface View {
  /** An entry that arrives during a reply is placed after that reply. */
  add(entry: Entry): void;
  /** Opens a reply, or gives all of its text so far, which usually extends the last but need not. */
  stream(speaker: string, text: string): void;
  /** A remark on how it ended goes ahead of the entries that were waiting. */
  endReply(remark?: Entry): void;
  /** What is going on right now, where there is a place to say so and take it back. */
  setStatus(status: string): void;
  close(): void;
}

/** Every line of a block but its first is indented, so no text can pass for another speaker's line. */
export const INDENT = "  ";

/** Stands between text that can no longer be taken back and the text that replaces it. */
export function correction(speaker: string): Entry {
  return { kind: "note", text: `${speaker}'s reply was not kept as shown above.` };
}
