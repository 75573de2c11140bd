import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { architectureMetadata, Config, headSize, interleave, planTensor } from "./architecture.js";
import { header, padding } from "./gguf.js";
import { readJson } from "./read-json.js";
import { listTensors, readValues } from "./safetensors.js";
import { vocabularyMetadata } from "./vocabulary.js";

const PIECE_VALUES = 2 ** 18;

/** Writes the safetensors model in `folder` as one quantised GGUF file. Progress is in bytes read. */
export async function convert(
  folder: string,
  target: string,
  onProgress: (done: number, total: number) => void,
): Promise<void> {
  const config = await readJson(folder, "config.json", Config);
  const metadata = {
    ...architectureMetadata(config),
    ...(await vocabularyMetadata(folder, config.vocab_size)),
  };
  const tensors = (await listTensors(folder)).map(planTensor);
  const total = tensors.reduce((sum, { source }) => sum + source.bytes, 0);
  const rows = headSize(config);

  async function* contents(): AsyncGenerator<Uint8Array> {
    yield header(metadata, tensors);
    let done = 0;
    for (const tensor of tensors) {
      const { source, shape, rotary, encoding } = tensor;
      for await (const values of readValues(source, rotary ? rows * (shape[1] ?? 1) : PIECE_VALUES)) {
        yield encoding.encode(rotary ? interleave(values, rows) : values);
      }
      yield padding(tensor);
      done += source.bytes;
      onProgress(done, total);
    }
  }
  await pipeline(contents, createWriteStream(target, { flush: true }));
}
