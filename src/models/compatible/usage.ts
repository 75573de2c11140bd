import type { Usage } from "../../protocol/usage.js";
import { estimateTokens } from "../estimate.js";
import { asObject, type JsonObject } from "./json.js";

export interface Counts {
  usage?: JsonObject;
  /** llama.cpp's own figures, which it sends even where `usage` was not asked for. */
  timings?: JsonObject;
}

/** The provider's figures, with estimates for those it left out or had not finished counting. */
export function usageOf(counts: Counts, request: JsonObject, written: string, isFinal: boolean): Usage {
  const usage = asObject(counts.usage);
  const timings = asObject(counts.timings);
  const cached =
    count(asObject(usage.prompt_tokens_details).cached_tokens) ||
    count(usage.prompt_cache_hit_tokens) ||
    count(usage.num_cached_tokens) ||
    count(usage.cached_tokens) ||
    count(timings.cache_n);
  const input = count(usage.prompt_tokens) || count(timings.prompt_n) + count(timings.cache_n);
  // Gemini counts its reasoning in the total alone.
  const output =
    Math.max(count(usage.completion_tokens), input && count(usage.total_tokens) - input) ||
    count(timings.predicted_n);

  const isCounted = isFinal && input > 0 && (output > 0 || written === "" || usage.completion_tokens === 0);
  return {
    input_tokens: input || estimateTokens(JSON.stringify([request.messages, request.tools])),
    cached_tokens: Math.min(cached, input),
    output_tokens: isCounted ? output : Math.max(output, estimateTokens(written)),
    cost_usd: typeof usage.cost === "number" && usage.cost >= 0 && usage.cost < Infinity ? usage.cost : null,
    ...(!isCounted && { estimated: true }),
  };
}

function count(value: unknown): number {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

/** Input tokens that went into the provider's cache, which some charge more for. */
export function writtenToCache({ usage }: Counts): number {
  return count(asObject(usage?.prompt_tokens_details).cache_write_tokens);
}
