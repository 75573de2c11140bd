import { LIMITS } from "../protocol/limits.js";
import { InputError } from "./input-error.js";

export const TOO_LARGE = `is larger than the limit of ${LIMITS.rosterBytes / 2 ** 20} MiB`;

/** A file's text, with no byte-order mark and with every line ending as `\n`. */
export function decodeText(bytes: Uint8Array, file: string): string {
  if (bytes.length > LIMITS.rosterBytes) throw new InputError([{ file, message: TOO_LARGE }]);
  const notText = new InputError([{ file, message: "is not UTF-8 text; save it as UTF-8" }]);
  if (bytes.includes(0)) throw notText;
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw notText;
  }
}
