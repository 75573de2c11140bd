import { z } from "zod";
import { f32, type Metadata, type TensorInfo, text, u32 } from "./gguf.js";
import { BLOCK, F32, Q4_0, Q8_0 } from "./quantise.js";
import type { StoredTensor } from "./safetensors.js";

const Size = z.int().positive();

/** The part of `config.json` that matters. What would convert to a model that talks nonsense is refused. */
export const Config = z.object({
  model_type: z.enum(["llama", "granite", "smollm3"]),
  vocab_size: Size,
  hidden_size: Size,
  intermediate_size: Size,
  num_hidden_layers: Size,
  num_attention_heads: Size,
  num_key_value_heads: Size.nullish(),
  head_dim: Size.nullish(),
  max_position_embeddings: Size,
  rms_norm_eps: z.number(),
  rope_theta: z.number().default(10_000),
  rope_scaling: z.null().optional(),
  rope_parameters: z.object({ rope_type: z.literal("default"), rope_theta: z.number() }).nullish(),
  hidden_act: z.literal("silu").optional(),
  no_rope_layer_interval: z.literal(4).optional(),
  attention_multiplier: z.number().default(1),
  embedding_multiplier: z.number().default(1),
  residual_multiplier: z.number().default(1),
  logits_scaling: z.number().default(1),
});
export type Config = z.infer<typeof Config>;

export interface PlannedTensor extends TensorInfo {
  source: StoredTensor;
  /** Whether position is encoded by rotating its rows in pairs. */
  rotary: boolean;
}

const NAMES: Record<string, string> = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  post_attention_layernorm: "ffn_norm",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};
/** Small matrices that suffer most from four bits. */
const DELICATE = new Set(["token_embd", "output", "attn_k", "attn_v"]);
const MOSTLY_Q4_0 = 2;

export function headSize(config: Config): number {
  return config.head_dim ?? config.hidden_size / config.num_attention_heads;
}

export function architectureMetadata(config: Config): Metadata {
  const own: Metadata = {
    vocab_size: u32(config.vocab_size),
    context_length: u32(config.max_position_embeddings),
    embedding_length: u32(config.hidden_size),
    feed_forward_length: u32(config.intermediate_size),
    block_count: u32(config.num_hidden_layers),
    "attention.head_count": u32(config.num_attention_heads),
    "attention.head_count_kv": u32(config.num_key_value_heads ?? config.num_attention_heads),
    "attention.key_length": u32(headSize(config)),
    "attention.value_length": u32(headSize(config)),
    "attention.layer_norm_rms_epsilon": f32(config.rms_norm_eps),
    "rope.dimension_count": u32(headSize(config)),
    "rope.freq_base": f32(config.rope_parameters?.rope_theta ?? config.rope_theta),
    ...(config.model_type === "granite" && {
      "attention.scale": f32(config.attention_multiplier),
      embedding_scale: f32(config.embedding_multiplier),
      residual_scale: f32(config.residual_multiplier),
      logit_scale: f32(config.logits_scaling),
    }),
  };
  return {
    "general.architecture": text(config.model_type),
    "general.file_type": u32(MOSTLY_Q4_0),
    "general.quantization_version": u32(2),
    ...Object.fromEntries(Object.entries(own).map(([key, value]) => [`${config.model_type}.${key}`, value])),
  };
}

/** What a stored tensor is called in GGUF, and how it is kept there. */
export function planTensor(source: StoredTensor): PlannedTensor {
  const [, layer, part = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(source.name) ?? [];
  const kind = NAMES[part];
  if (!kind) throw new Error(`the tensor ${source.name} is not supported; use a GGUF file`);
  const [, columns] = source.shape;
  const quantised = DELICATE.has(kind) ? Q8_0 : Q4_0;
  return {
    name: layer === undefined ? `${kind}.weight` : `blk.${layer}.${kind}.weight`,
    shape: source.shape,
    encoding: columns !== undefined && columns % BLOCK === 0 ? quantised : F32,
    source,
    rotary: kind === "attn_q" || kind === "attn_k",
  };
}

/** Reorders one head's rows: Hugging Face pairs row `i` with `i + rows / 2`, llama.cpp pairs neighbours. */
export function interleave(head: Float32Array, rows: number): Float32Array {
  const columns = head.length / rows;
  const out = new Float32Array(head.length);
  for (let row = 0; row < rows; row++) {
    const from = (row >> 1) + (row & 1) * (rows / 2);
    out.set(head.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return out;
}
