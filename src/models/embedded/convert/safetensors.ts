import { open, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { fromHalf } from "./half.js";

export interface StoredTensor {
  name: string;
  file: string;
  dtype: Dtype;
  /** Outermost dimension first. */
  shape: number[];
  /** Where its values start in the file. */
  offset: number;
  bytes: number;
}

const VALUE_BYTES = { BF16: 2, F16: 2, F32: 4 } as const;
type Dtype = keyof typeof VALUE_BYTES;

const Header = z.record(
  z.string(),
  z.object({
    dtype: z.enum(["BF16", "F16", "F32"]),
    shape: z.array(z.int().positive()).min(1).max(2),
    data_offsets: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
  }),
);
const MAX_HEADER_BYTES = 100e6;

/** Lists the tensors of every safetensors file in a folder, without reading their values. */
export async function listTensors(folder: string): Promise<StoredTensor[]> {
  const files = (await readdir(folder)).filter((name) => name.endsWith(".safetensors")).sort();
  return (await Promise.all(files.map((name) => readHeader(join(folder, name))))).flat();
}

/** A file is an 8-byte length, that many bytes of JSON, and then the values. */
async function readHeader(file: string): Promise<StoredTensor[]> {
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    const damaged = new Error(`${basename(file)} is cut short or is not a safetensors file`);
    const length = Number((await handle.read(Buffer.alloc(8), 0, 8, 0)).buffer.readBigUInt64LE());
    if (length === 0 || length > Math.min(size - 8, MAX_HEADER_BYTES)) throw damaged;
    const { buffer } = await handle.read(Buffer.alloc(length), 0, length, 8);
    const { __metadata__, ...entries } = JSON.parse(buffer.toString());
    const header = Header.safeParse(entries);
    if (!header.success) throw new Error(`${basename(file)} holds other than plain BF16, F16 or F32 weights`);

    return Object.entries(header.data).map(([name, { dtype, shape, data_offsets }]) => {
      const offset = 8 + length + data_offsets[0];
      const bytes = shape.reduce((a, b) => a * b) * VALUE_BYTES[dtype];
      if (offset + bytes > size) throw damaged;
      return { name, file, dtype, shape, offset, bytes };
    });
  } finally {
    await handle.close();
  }
}

/** Reads a tensor in pieces of `count` values, so that no whole matrix is ever in memory. */
export async function* readValues(tensor: StoredTensor, count: number): AsyncGenerator<Float32Array> {
  const handle = await open(tensor.file);
  try {
    const step = count * VALUE_BYTES[tensor.dtype];
    for (let done = 0; done < tensor.bytes; done += step) {
      const raw = new Uint8Array(Math.min(step, tensor.bytes - done));
      await handle.read(raw, 0, raw.length, tensor.offset + done);
      yield widen(raw.buffer, tensor.dtype);
    }
  } finally {
    await handle.close();
  }
}

function widen(raw: ArrayBuffer, dtype: Dtype): Float32Array {
  if (dtype === "F32") return new Float32Array(raw);
  const narrow = new Uint16Array(raw);
  const values = new Float32Array(narrow.length);
  if (dtype === "F16") {
    for (let i = 0; i < narrow.length; i++) values[i] = fromHalf(narrow[i] as number);
    return values;
  }
  // A BF16 number is the upper half of an F32.
  const bits = new Uint32Array(values.buffer);
  for (let i = 0; i < narrow.length; i++) bits[i] = (narrow[i] as number) << 16;
  return values;
}
