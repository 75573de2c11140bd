import type { Budgets } from "./roster.js";
import type { SessionState } from "./state.js";
import type { Usage } from "./usage.js";

/** The operator's limits, which a roster or a host can only lower. */
export type Ceilings = { [Key in keyof Budgets | "max_turns"]?: number };

export function withinCeilings<Limited extends Budgets & { max_turns?: number | null }>(
  limits: Limited,
  ceilings: Ceilings,
): Limited {
  const lowered = Object.entries(ceilings).flatMap(([key, ceiling]) =>
    ceiling === undefined ? [] : [[key, Math.min(limits[key as keyof Ceilings] ?? ceiling, ceiling)]],
  );
  return { ...limits, ...Object.fromEntries(lowered) };
}

/** Says which budget is spent, if one is. `usage` is the session's, with anything that is not stored yet. */
export function spentBudget(
  state: SessionState,
  ceilings: Ceilings,
  usage: Usage = state.usage,
): string | undefined {
  const { max_total_tokens, max_cost_usd, max_minutes } = withinCeilings(state.limits, ceilings);
  if (max_total_tokens && usage.input_tokens + usage.output_tokens >= max_total_tokens) {
    return `Reached the limit of ${max_total_tokens} tokens.`;
  }
  if (max_cost_usd && usage.cost_usd === null)
    return "A model's price is unknown, so the limit on cost cannot be kept.";
  if (max_cost_usd && (usage.cost_usd ?? 0) >= max_cost_usd) return `Reached the limit of $${max_cost_usd}.`;
  if (max_minutes && state.runningMs >= max_minutes * 60_000)
    return `Reached the limit of ${max_minutes} minutes.`;
  return undefined;
}
