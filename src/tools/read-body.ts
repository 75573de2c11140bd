export const MAX_BYTES = 2_000_000;
export const MAX_REDIRECTS = 5;
export const REDIRECTS = [301, 302, 303, 307, 308];

/** Stops at `MAX_BYTES`, however much more is on its way. */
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
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const text = new TextDecoder(charset).decode(Buffer.concat(chunks, Math.min(size, MAX_BYTES)));
  return { text, whole: size <= MAX_BYTES };
}
