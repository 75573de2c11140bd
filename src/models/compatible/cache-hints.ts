import { createHash } from "node:crypto";
import type { CacheHints } from "../../protocol/model-settings.js";
import { type Prompt, turnsWithNote } from "../model.js";
import type { JsonObject } from "./json.js";

/** From GPT-5.6 on, OpenAI finds a prefix only where a breakpoint ends it. */
const NEEDS_BREAKPOINTS = /^gpt-(?:5\.(?:[6-9]|\d\d)|[6-9])/;
const NEEDS_CACHE_CONTROL = /^~?anthropic\//;

/** The fields that send one caller's requests to the machine that has its prefix. Names stay with us. */
export function routingFields(hints: CacheHints, caller: string): JsonObject {
  if (hints === "none") return {};
  const key = createHash("sha256").update(caller).digest("hex").slice(0, 32);
  return { [hints === "openai" ? "prompt_cache_key" : "session_id"]: key };
}

/** What marks the end of a reusable prefix, for a model that has to be told. */
export function markFor(hints: CacheHints, model: string): JsonObject | undefined {
  if (hints === "openrouter" && NEEDS_CACHE_CONTROL.test(model))
    return { cache_control: { type: "ephemeral" } };
  if (hints === "openai" && NEEDS_BREAKPOINTS.test(model))
    return { prompt_cache_breakpoint: { mode: "explicit" } };
  return undefined;
}

/**
 * The prompt as messages. These caches match whole parts, so with a `mark` each chat message is a part of its
 * own. Marked are the last two, and the end of the turn before, where this caller's previous prompt ended.
 */
export function messagesOf(prompt: Prompt, mark?: JsonObject): JsonObject[] {
  const system = { role: "system", content: prompt.system };
  if (!mark) return [system, ...turnsWithNote(prompt).map((turn) => ({ ...turn }))];
  const last = prompt.turns.length - 1;
  const turns = prompt.turns.map(({ role, content }, index) => {
    if (role === "assistant") return { role, content };
    const marked = index === last ? 2 : index === last - 2 ? 1 : 0;
    const parts = content
      .split(/(?=\n[^\s>])/)
      .map((text, at, all) => ({ type: "text", text, ...(at >= all.length - marked && mark) }));
    return {
      role,
      content: index === last ? [...parts, { type: "text", text: `\n\n${prompt.note}` }] : parts,
    };
  });
  return [system, ...turns];
}
