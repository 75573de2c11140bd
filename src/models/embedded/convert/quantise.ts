import { toHalf } from "./half.js";

/** One of GGUF's ways to store a tensor's values. */
export interface Encoding {
  /** Its number in the format. */
  id: number;
  bytesPerValue: number;
  encode(values: Float32Array): Uint8Array;
}

/** Quantised rows are cut into blocks of this many values, each with a scale of its own. */
export const BLOCK = 32;

export const F32: Encoding = {
  id: 0,
  bytesPerValue: 4,
  encode: (values) => new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
};

/** A block is a half-precision scale and 32 levels from -8 to 7, plus 8: values `i` and `i + 16` share a byte. */
export const Q4_0: Encoding = {
  id: 2,
  bytesPerValue: 18 / BLOCK,
  encode(values) {
    const out = new Uint8Array((values.length / BLOCK) * 18);
    for (let start = 0, at = 0; start < values.length; start += BLOCK, at += 18) {
      const extreme = extremeOf(values, start);
      const inverse = extreme === 0 ? 0 : -8 / extreme;
      let product = 0;
      let square = 0;
      for (let i = 0; i < 16; i++) {
        const a = values[start + i] as number;
        const b = values[start + i + 16] as number;
        const low = Math.min(15, (a * inverse + 8.5) | 0);
        const high = Math.min(15, (b * inverse + 8.5) | 0);
        out[at + 2 + i] = low | (high << 4);
        product += a * (low - 8) + b * (high - 8);
        square += (low - 8) * (low - 8) + (high - 8) * (high - 8);
      }
      // With the levels fixed, the least-squares scale loses less than the one that chose them.
      writeScale(out, at, square === 0 ? 0 : product / square);
    }
    return out;
  },
};

/** A block is a half-precision scale and 32 signed bytes. */
export const Q8_0: Encoding = {
  id: 8,
  bytesPerValue: 34 / BLOCK,
  encode(values) {
    const out = new Uint8Array((values.length / BLOCK) * 34);
    for (let start = 0, at = 0; start < values.length; start += BLOCK, at += 34) {
      const scale = Math.abs(extremeOf(values, start)) / 127;
      const inverse = scale === 0 ? 0 : 1 / scale;
      writeScale(out, at, scale);
      for (let i = 0; i < BLOCK; i++) out[at + 2 + i] = Math.round((values[start + i] as number) * inverse);
    }
    return out;
  },
};

/** The block's value that lies farthest from zero, with its sign. */
function extremeOf(values: Float32Array, start: number): number {
  let extreme = 0;
  let size = 0;
  for (let i = start; i < start + BLOCK; i++) {
    const value = values[i] as number;
    if (Math.abs(value) > size) {
      size = Math.abs(value);
      extreme = value;
    }
  }
  return extreme;
}

function writeScale(out: Uint8Array, at: number, scale: number): void {
  const half = toHalf(scale);
  out[at] = half;
  out[at + 1] = half >> 8;
}
