export const MAX_BYTES = 2_000_000;
export const MAX_REDIRECTS = 5;
export const REDIRECTS = [301, 302, 303, 307, 308];

/** Text in a charset that is not named loses a letter here and there, and is still worth reading. */
const MAX_GARBLED = 0.1;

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
  const decoder = new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]);
  const text = decoder.decode(Buffer.concat(chunks, Math.min(size, MAX_BYTES)));
  if (text.replace(/[^\0\ufffd]+/g, "").length > text.length * MAX_GARBLED)
    throw new Error(`it is not ${decoder.encoding} text (its type is ${contentType || "not given"})`);
  return { text, whole: size <= MAX_BYTES };
}
