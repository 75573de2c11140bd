import { isInteger, isSafeNumber, parse } from "lossless-json";

/** Like `JSON.parse`, but an integer that a number would round is given as a string of its digits. */
export function parseExactly(text: string): unknown {
  return parse(text, null, {
    parseNumber: (digits) => (isInteger(digits) && !isSafeNumber(digits) ? digits : Number(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });
}
