import { createHash } from "node:crypto";
import type { ReplyRequest, Round, ToolDefinition } from "../model.js";
import type { Answer } from "./answer.js";
import { asList, asObject, asText, type JsonObject } from "./json.js";

const NAME_CHARS = 64;
/** Mistral takes only ids of this many letters and digits. */
const ID_CHARS = 9;
/** Gemini refuses an object with no properties. */
const FILLER = "no_arguments";

/** A name that every provider takes, and that depends on no other tool's. */
function wireName(name: string): string {
  if (/^[\w-]+(?:\.[\w-]+)?$/.test(name) && name.length < NAME_CHARS && !/__|_\.|\._/.test(name))
    return name.replace(".", "__");
  const digest = createHash("sha256").update(name).digest("hex").slice(0, 8);
  return `${name.replace(/[^\w-]/g, "_").slice(0, NAME_CHARS - 9)}_${digest}`;
}

/** The body fields that offer a reply its tools. */
export function replyFields({ tools = [], mustAnswer }: ReplyRequest): JsonObject {
  if (tools.length === 0) return {};
  return { tools: tools.map(offered), ...(mustAnswer && { tool_choice: "none" }) };
}

function offered({ name, description, parameters: { $schema: _, ...schema } }: ToolDefinition): JsonObject {
  const isBare = Object.keys(asObject(schema.properties)).length === 0;
  const properties = isBare
    ? { [FILLER]: { type: "string", description: "Leave this out." } }
    : schema.properties;
  return {
    type: "function",
    function: { name: wireName(name), description, parameters: { ...schema, type: "object", properties } },
  };
}

/** Hands an answer's calls on under our names, with whatever its provider will want back. */
export function reportCalls({ tools = [], mustAnswer, onCalls }: ReplyRequest, answer: Answer): void {
  // Arguments that were cut off at the token limit are not what the model meant.
  if (tools.length === 0 || mustAnswer || answer.isTruncated) return;
  const calls = answer.tools.calls.map(({ name, arguments: { [FILLER]: _, ...given } }, index) => ({
    name: tools.find((tool) => wireName(tool.name) === name)?.name ?? name,
    arguments: given,
    unreadable: answer.tools.garbled[index],
  }));
  if (calls.length > 0) onCalls?.(calls, { message: answer.replayed, calls: answer.tools.replayed });
}

/** The messages that follow the prompt. A provider's own id for a call is kept, since its signatures refer to it. */
export function roundMessages(rounds: Round[] = []): JsonObject[] {
  const seen = new Set<string>();
  return rounds.flatMap(({ said, replay, calls }) => {
    const theirs = asList(asObject(replay).calls).map(asObject);
    const tool_calls = calls.map((call, index) => {
      const given = asText(theirs[index]?.id);
      const id = given === "" || seen.has(given) ? call.id.slice(0, ID_CHARS) : given;
      seen.add(id);
      const made = { name: wireName(call.name), arguments: JSON.stringify(call.arguments) };
      return { ...theirs[index], id, type: "function", function: made };
    });
    return [
      { ...asObject(asObject(replay).message), role: "assistant", content: said || null, tool_calls },
      ...calls.map(({ result }, index) => ({
        role: "tool",
        tool_call_id: tool_calls[index]?.id,
        content: result,
      })),
    ];
  });
}
