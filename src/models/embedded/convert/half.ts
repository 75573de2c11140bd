// IEEE half precision, for which Node 20 has no typed array.

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

const SMALLEST_NORMAL = 2 ** -14;
const SUBNORMAL_STEP = 2 ** -24;
const LARGEST = 65504;
/** The exponent biases of F32 and F16 differ by this much. */
const REBIAS = 127 - 15;

/** The bits of the nearest finite half. */
export function toHalf(value: number): number {
  const sign = value < 0 ? 0x8000 : 0;
  const size = Math.min(Math.abs(value), LARGEST);
  if (size < SMALLEST_NORMAL) return sign | Math.round(size / SUBNORMAL_STEP);
  float[0] = size;
  // Half of the last kept bit is added to round; a carry runs on into the exponent, as it should.
  return sign | ((((floatBits[0] as number) + 0x1000) >>> 13) - (REBIAS << 10));
}

export function fromHalf(bits: number): number {
  const size = bits & 0x7fff;
  if (size < 0x400) float[0] = size * SUBNORMAL_STEP;
  else floatBits[0] = (size + (REBIAS << 10)) << 13;
  return bits & 0x8000 ? -(float[0] as number) : (float[0] as number);
}
