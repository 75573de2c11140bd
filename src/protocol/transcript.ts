import type { Message } from "./state.js";

/** Starts each line that we add to a conversation. No message can begin a line with it. */
export const NOTE_MARK = "## ";

/**
 * A message as a model reads it: `Name: text`. Later lines are quoted, so only we can start a line with a
 * name. Chat-template markers are broken up, because local servers read them as the end of a turn.
 */
export function labelled(message: Message): string {
  const { text, status } = message;
  return `${withoutMarkers(labelOf(message))}: ${quoted(text)}${status === "interrupted" ? " [cut off]" : ""}`;
}

export function quoted(text: string): string {
  return withoutMarkers(text.replace(/\r\n|[\n\v\f\r\u0085\u2028\u2029]/g, "\n> "));
}

export function labelOf({ speaker, to }: Pick<Message, "speaker" | "to">): string {
  return to ? `${speaker} (whispering to ${to.join(", ")})` : speaker;
}

export function withoutMarkers(text: string): string {
  return text.replace(/<(?=[|｜][\w▁]+[|｜]>|(?:start|end)_of_turn>)|\[(?=\/?INST\])/g, "$& ");
}
