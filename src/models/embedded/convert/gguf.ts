import type { Encoding } from "./quantise.js";

/** A metadata value as it is written. The readers of GGUF insist on each key's exact type. */
export interface Value {
  type: number;
  bytes: Buffer;
}
export type Metadata = Record<string, Value>;

export interface TensorInfo {
  name: string;
  /** Outermost dimension first. */
  shape: number[];
  encoding: Encoding;
}

const VERSION = 3;
const ALIGNMENT = 32;
const TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, text: 8, list: 9 };

export const u32 = (value: number): Value => ({ type: TYPE.u32, bytes: word(value) });
export const f32 = (value: number): Value => ({
  type: TYPE.f32,
  bytes: Buffer.from(Float32Array.of(value).buffer),
});
export const bool = (value: boolean): Value => ({ type: TYPE.bool, bytes: Buffer.of(Number(value)) });
export const text = (value: string): Value => ({ type: TYPE.text, bytes: string(value) });
export const texts = (values: string[]): Value => list(TYPE.text, values.map(string));
export const i32s = (values: number[]): Value => list(TYPE.i32, values.map(word));

/** All that precedes the tensors' values. Those follow in the same order, each with its `padding`. */
export function header(metadata: Metadata, tensors: TensorInfo[]): Buffer {
  const entries = Object.entries(metadata);
  const parts = [Buffer.from("GGUF"), word(VERSION), long(tensors.length), long(entries.length)];
  for (const [key, { type, bytes }] of entries) parts.push(string(key), word(type), bytes);
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape, encoding } = tensor;
    parts.push(string(name), word(shape.length), ...shape.toReversed().map(long));
    parts.push(word(encoding.id), long(offset));
    offset += sizeOf(tensor) + padding(tensor).length;
  }
  const whole = Buffer.concat(parts);
  return Buffer.concat([whole, zerosAfter(whole.length)]);
}

export function padding(tensor: TensorInfo): Buffer {
  return zerosAfter(sizeOf(tensor));
}

function sizeOf({ shape, encoding }: TensorInfo): number {
  return shape.reduce((a, b) => a * b) * encoding.bytesPerValue;
}

function zerosAfter(length: number): Buffer {
  return Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);
}

function list(type: number, items: Buffer[]): Value {
  return { type: TYPE.list, bytes: Buffer.concat([word(type), long(items.length), Buffer.concat(items)]) };
}

function string(value: string): Buffer {
  const bytes = Buffer.from(value);
  return Buffer.concat([long(bytes.length), bytes]);
}

function word(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function long(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}
