import type { ToolCall } from "../model.js";
import { asObject, asText, isObject, parseJson } from "./json.js";

interface Draft {
  id: string;
  index: unknown;
  name: string;
  arguments: string;
  extra?: unknown;
}

/** Puts tool calls together from their pieces. Providers omit `id` or `index`, or give all calls the same. */
export class ToolDeltas {
  private readonly drafts: Draft[] = [];

  /** Gives the text that the piece added. */
  add(value: unknown): string {
    const delta = asObject(value);
    const part = asObject(delta.function);
    const name = asText(part.name);
    const text = isObject(part.arguments) ? JSON.stringify(part.arguments) : asText(part.arguments);
    // Mistral's stand-in for a missing id.
    const id = delta.id === "null" ? "" : asText(delta.id);
    const index = delta.index ?? undefined;

    let draft = this.drafts.findLast((one) =>
      id ? one.id === id : index === undefined || one.index === index,
    );
    const namesAnother = !id && name && draft?.name && (name !== draft.name || parseJson(draft.arguments));
    if (!draft || namesAnother) {
      if (!name && !text && !id) return "";
      draft = { id, index, name: "", arguments: "" };
      this.drafts.push(draft);
    }
    draft.name ||= name;
    draft.arguments += text;
    draft.extra ??= delta.extra_content;
    return name + text;
  }

  /** What each call has to be sent back with: its id, and Gemini's signature. */
  get replayed(): object[] {
    return this.drafts.filter((draft) => draft.name).map(({ id, extra }) => ({ id, extra_content: extra }));
  }

  /** For each call, whether it has arguments that are not JSON. */
  get garbled(): boolean[] {
    return this.drafts
      .filter((draft) => draft.name)
      .map((draft) => parseJson(draft.arguments.trim() || "{}") === undefined);
  }

  get calls(): ToolCall[] {
    return this.drafts
      .filter((draft) => draft.name)
      .map((draft) => ({ name: draft.name, arguments: readArguments(draft.arguments) }));
  }
}

/** Arguments come as an object, as JSON, or as JSON encoded twice. */
export function readArguments(value: unknown): ToolCall["arguments"] {
  return typeof value === "string" ? readArguments(parseJson(value)) : { ...asObject(value) };
}
