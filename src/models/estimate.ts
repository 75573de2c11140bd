import type { Prompt } from "./model.js";

/** About four bytes make a token in most scripts, which four characters do not. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

export function promptTokens({ system, turns, note }: Prompt): number {
  return turns.reduce((sum, { content }) => sum + estimateTokens(content), estimateTokens(system + note));
}
