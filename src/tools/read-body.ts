export const MAX_BYTES = 2_000_000;
export const MAX_REDIRECTS = 5;
export const REDIRECTS = [301, 302, 303, 307, 308];
export const HTML = /^[^;]*html/i;

/** Stops at `MAX_BYTES`, however much more is on its way. Throws where the body is not text. */
export async function readBody(
  body: AsyncIterable<Uint8Array> | null,
  contentType: string,
): Promise<{ text: string; whole: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  const whole = size <= MAX_BYTES;
  const bytes = Buffer.concat(chunks, Math.min(size, MAX_BYTES));
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  // A page that names its charset only in its markup is still worth reading with a few letters lost.
  const decoder = new TextDecoder(charset, { fatal: !HTML.test(contentType) });
  try {
    return { text: decoder.decode(bytes, { stream: !whole }), whole };
  } catch {
    throw new Error(`it is not ${decoder.encoding} text (its type is ${contentType || "not given"})`);
  }
}
