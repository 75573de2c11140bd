/**
 * Removes what a terminal would act on: control characters but newline and tab, and the marks that reorder text.
 * Characters go one by one, so an escape sequence loses its power even when it is split across tokens.
 */
export function plain(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, "");
}
