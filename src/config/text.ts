import { LIMITS } from "../protocol/limits.js";
import { InputError } from "./input-error.js";

export interface FileBytes {
  /** The name that errors give it. */
  file: string;
  bytes: Uint8Array;
}

export function tooLarge(limit: number): string {
  return `is larger than the limit of ${limit / 2 ** 20} MiB`;
}

/** A file's text, with no byte-order mark and with every line ending as `\n`. */
export function decodeText(bytes: Uint8Array, file: string, limit: number = LIMITS.rosterBytes): string {
  if (bytes.length > limit) throw new InputError([{ file, message: tooLarge(limit) }]);
  const notText = new InputError([{ file, message: "is not UTF-8 text; save it as UTF-8" }]);
  if (bytes.includes(0)) throw notText;
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw notText;
  }
}
