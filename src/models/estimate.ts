/** About four bytes make a token in most scripts, which four characters do not. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}
