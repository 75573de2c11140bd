import { type JSONValue, search } from "@jmespath-community/jmespath";
import type { Trigger } from "../config/trigger-settings.js";
import { Refusal } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";

export const FIELD = /\{\{(.+?)\}\}/g;

/** The topic that a webhook's body makes, or nothing if the trigger has no use for this body. */
export function topicFrom({ webhook, topic: template }: Trigger, body: Buffer): string | undefined {
  const fromGitHub = webhook?.signature === "github";
  let text = decode(body);
  // GitHub's default is a form. The Content-Type is not signed, so it is not asked.
  if (fromGitHub && text.startsWith("payload=")) text = new URLSearchParams(text).get("payload") ?? "";
  // GitHub tries out each new webhook with a ping.
  if (fromGitHub && pick(parse(text), "zen && hook_id")) return undefined;
  if (webhook?.when && !pick(parse(text), `!!(${webhook.when})`)) return undefined;

  const topic = (template === undefined ? text : fill(template, text)).trim();
  if (topic === "") throw new Refusal("invalid_request", "The body gives an empty topic.");
  if (topic.length > LIMITS.messageChars) {
    throw new Refusal(
      "too_large",
      `A topic has at most ${LIMITS.messageChars} characters. Send less, or pick less in the trigger's \`topic\`.`,
    );
  }
  return topic;
}

function fill(template: string, text: string): string {
  const fields = [...template.matchAll(FIELD)].map(([, field = ""]) => field);
  if (fields.length === 0) return template;
  const json = parse(text);
  const values = fields.map((field) => pick(json, field));
  if (values.every((value) => value === null))
    throw new Refusal("invalid_request", `The body has none of these fields: ${fields.join(", ")}.`);
  return template.replace(FIELD, () => {
    const value = values.shift() ?? "";
    return typeof value === "string" ? value : JSON.stringify(value);
  });
}

function decode(body: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(body);
  } catch {
    throw new Refusal("invalid_request", "The body must be text in UTF-8.");
  }
}

function parse(text: string): JSONValue {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal("invalid_json", "This webhook takes a body in JSON.");
  }
}

function pick(json: JSONValue, expression: string): JSONValue {
  try {
    return search(json, expression) ?? null;
  } catch (error) {
    throw new Refusal("invalid_request", `The body does not fit ${expression}: ${(error as Error).message}`);
  }
}
