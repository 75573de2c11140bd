import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { bool, i32s, type Metadata, text, texts, u32 } from "./gguf.js";
import { readJson } from "./read-json.js";

const Splitter = z.object({ type: z.string(), pattern: z.object({ Regex: z.string() }).optional() });

const Tokenizer = z.object({
  normalizer: z.null().optional(),
  pre_tokenizer: Splitter.extend({ pretokenizers: z.array(Splitter).optional() }),
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    type: z.literal("BPE"),
    // Zod's records drop a key named `__proto__`, which a vocabulary may well hold.
    vocab: z.custom<Record<string, number>>((value) => typeof value === "object" && value !== null),
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(" "))])),
  }),
});

const TokenName = z.union([z.string(), z.object({ content: z.string() }).transform((t) => t.content)]);
const TokenizerConfig = z.object({
  bos_token: TokenName.nullish(),
  eos_token: TokenName,
  chat_template: z.string().nullish(),
});

const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** GGUF cannot describe how text is split into words: it can only name a way that llama.cpp knows. */
const SPLITTERS: Record<string, string> = {
  ByteLevel: "gpt-2",
  "Digits ByteLevel": "smollm",
  [`${LLAMA_3_WORDS} ByteLevel`]: "llama-bpe",
};
const KIND = { normal: 1, control: 3, added: 4, unused: 5 };

/** The tokeniser and chat template of a model's folder. `size` counts the embedding's rows, spare ones included. */
export async function vocabularyMetadata(folder: string, size: number): Promise<Metadata> {
  const { pre_tokenizer, added_tokens, model } = await readJson(folder, "tokenizer.json", Tokenizer);
  const config = await readJson(folder, "tokenizer_config.json", TokenizerConfig);

  const steps = pre_tokenizer.pretokenizers ?? [pre_tokenizer];
  const splitter = SPLITTERS[steps.map((step) => step.pattern?.Regex ?? step.type).join(" ")];
  if (!splitter) throw new Error("pre_tokenizer in tokenizer.json is not supported; use a GGUF file");

  const templateFile = join(folder, "chat_template.jinja");
  const template = existsSync(templateFile) ? await readFile(templateFile, "utf8") : config.chat_template;
  if (!template) throw new Error("it has no chat template, so it is not an instruct model");

  const tokens = Array.from({ length: size }, (_, id) => `[unused ${id}]`);
  const kinds = tokens.map(() => KIND.unused);
  for (const [content, id] of Object.entries(model.vocab)) {
    tokens[id] = content;
    kinds[id] = KIND.normal;
  }
  for (const { id, content, special } of added_tokens) {
    tokens[id] = content;
    kinds[id] = special ? KIND.control : KIND.added;
  }
  const idOf = (token: string): number => {
    if (!tokens.includes(token)) throw new Error(`its vocabulary lacks ${token}`);
    return tokens.indexOf(token);
  };

  return {
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text(splitter),
    "tokenizer.ggml.tokens": texts(tokens),
    "tokenizer.ggml.token_type": i32s(kinds),
    "tokenizer.ggml.merges": texts(model.merges),
    "tokenizer.ggml.bos_token_id": u32(idOf(config.bos_token ?? config.eos_token)),
    "tokenizer.ggml.eos_token_id": u32(idOf(config.eos_token)),
    // A chat template that wants a first token writes it itself.
    "tokenizer.ggml.add_bos_token": bool(false),
    "tokenizer.chat_template": text(template),
  };
}
