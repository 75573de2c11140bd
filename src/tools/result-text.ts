const MAX_CHARACTERS = 32_000;
/** Anything shorter, such as `true` or a port, would be found in ordinary text. */
const SHORTEST_SECRET = 6;

/** Gives a function that takes the secrets out of a text, as they are and as JSON and URLs write them. */
export function redactor(secrets: string[]): (text: string) => string {
  const forms = secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      secret.replaceAll("/", "\\/"),
      encodeURIComponent(secret.toWellFormed()),
      new URLSearchParams({ "": secret }).toString().slice(1),
    ]);
  // One secret may be the start of another.
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text);
}

export function cutToFit(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const count = (number: number): string => number.toLocaleString("en-US");
  const note = `[Cut: these are the first ${count(MAX_CHARACTERS)} of ${count(text.length)} characters.]`;
  return `${text.slice(0, MAX_CHARACTERS).toWellFormed()}\n${note}`;
}
