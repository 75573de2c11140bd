import fc from "fast-check";
import { expect, test } from "vitest";
import { interleave } from "../src/models/embedded/convert/architecture.js";
import { fromHalf, toHalf } from "../src/models/embedded/convert/half.js";
import { BLOCK, Q4_0, Q8_0 } from "../src/models/embedded/convert/quantise.js";

const blocks = fc
  .array(fc.integer({ min: -1000, max: 1000 }), { minLength: BLOCK, maxLength: BLOCK })
  .map((values) => Float32Array.from(values, (value) => value / 100));

function largestError(values: Float32Array, block: Uint8Array, level: (bytes: Buffer, i: number) => number) {
  const bytes = Buffer.from(block);
  const scale = fromHalf(bytes.readUInt16LE());
  return Math.max(...values.map((value, i) => Math.abs(value - scale * level(bytes.subarray(2), i))));
}

test.each([
  [1, 0x3c00],
  [-2, 0xc000],
  [0.1, 0x2e66],
  [2 ** -24, 1],
  [1e9, 0x7bff],
])("%d in half precision is %d", (value, bits) => {
  expect(toHalf(value)).toBe(bits);
});

test("every positive finite half survives a round trip", () => {
  const halves = Array.from({ length: 0x7c00 }, (_, bits) => bits);
  expect(halves.filter((bits) => toHalf(fromHalf(bits)) !== bits)).toEqual([]);
});

test("Q8_0 keeps each value to within a step", () => {
  fc.assert(
    fc.property(blocks, (values) => {
      const error = largestError(values, Q8_0.encode(values), (bytes, i) => bytes.readInt8(i));
      expect(error).toBeLessThanOrEqual(Math.max(...values.map(Math.abs)) / 127);
    }),
    { seed: 1 },
  );
});

test("Q4_0 keeps each value to within a step and a half", () => {
  const level = (bytes: Buffer, i: number): number =>
    ((bytes.readUInt8(i % 16) >> (i < 16 ? 0 : 4)) & 15) - 8;
  fc.assert(
    fc.property(blocks, (values) => {
      const step = Math.max(...values.map(Math.abs)) / 8;
      expect(largestError(values, Q4_0.encode(values), level)).toBeLessThanOrEqual(step * 1.5);
    }),
    { seed: 1, examples: [[new Float32Array(BLOCK)]] },
  );
});

test("the two halves of an attention head are interleaved row by row", () => {
  expect([...interleave(Float32Array.of(0, 0, 1, 1, 2, 2, 3, 3), 4)]).toEqual([0, 0, 2, 2, 1, 1, 3, 3]);
});
