import type { TokenField } from "./endpoint.js";
import type { Fault } from "./fault.js";
import type { JsonObject } from "./json.js";

const TOKEN_FIELDS: TokenField[] = ["max_tokens", "max_completion_tokens"];
const DISPENSABLE = [
  "stream_options",
  "reasoning_effort",
  "prompt_cache_key",
  "prompt_cache_breakpoint",
  "session_id",
  "cache_control",
  "seed",
];
const NO_SUCH_FIELD =
  /unsupported|not supported|unknown|unrecogni[sz]ed|not permitted|not allowed|extra|unexpected|deprecated/i;
const OUT_OF_RANGE = /between|range|less than|at most|maximum|<=/i;

/** The optional fields of a request, less those that this model has refused. */
export class Parameters {
  private readonly refused = new Set<string>();
  private refusedTemperature = Infinity;
  private decidesWithoutReasoning = false;

  constructor(private readonly preferred: TokenField) {}

  fields(temperature: number | undefined, maxTokens: number | undefined, isDecision: boolean): JsonObject {
    const { refused } = this;
    const tokenField = [this.preferred, ...TOKEN_FIELDS].find((field) => !refused.has(field));
    const skipsReasoning = isDecision && this.decidesWithoutReasoning && !refused.has("reasoning_effort");
    return {
      ...(!refused.has("stream_options") && { stream_options: { include_usage: true } }),
      ...(temperature !== undefined && temperature < this.refusedTemperature && { temperature }),
      ...(maxTokens !== undefined && tokenField && { [tokenField]: maxTokens }),
      ...(skipsReasoning && { reasoning_effort: "none" }),
    };
  }

  /** The field that holds a reply to a schema, unless that has been refused. */
  format(schema: JsonObject | undefined): JsonObject {
    const response_format = { type: "json_schema", json_schema: { name: "outcome", schema } };
    return schema && !this.refused.has(JSON.stringify(response_format)) ? { response_format } : {};
  }

  /** A seed or a cache hint, unless it has been refused. */
  unrefused(fields: JsonObject | undefined): JsonObject | undefined {
    return Object.keys(fields ?? {}).some((field) => this.refused.has(field)) ? undefined : fields;
  }

  /** Says whether that changes anything. */
  stopReasoningInDecisions(): boolean {
    const wasReasoning = !this.decidesWithoutReasoning;
    this.decidesWithoutReasoning = true;
    return wasReasoning;
  }

  /** Gives the field that a refusal is about, if the next request will differ in it. The operator's fields stay. */
  learn(fault: Fault, sent: JsonObject, extraBody: JsonObject, hadTools: boolean): string | undefined {
    if (fault.kind !== "refused") return undefined;
    const said = `${fault.particulars.param} ${fault.message}`;
    const names = (field: string) => said.includes(field) && !(field in extraBody);
    const blames = (field: string) => field in sent && names(field);

    if (blames("temperature")) {
      // One bot's value being too high is no reason to drop another's.
      const refusedFrom = OUT_OF_RANGE.test(said) ? Number(sent.temperature) : -Infinity;
      this.refusedTemperature = Math.min(this.refusedTemperature, refusedFrom);
      return "temperature";
    }
    const field =
      DISPENSABLE.find(blames) ?? (NO_SUCH_FIELD.test(said) ? TOKEN_FIELDS.find(blames) : undefined);
    if (field) {
      this.refused.add(field);
      return field;
    }
    // Providers differ in which schemas they take, so a refusal is blamed on this one and on no other.
    if ("response_format" in sent) {
      this.refused.add(JSON.stringify(sent.response_format));
      return "response_format";
    }
    // Recent OpenAI models take tools only while reasoning is off.
    if (hadTools && names("reasoning_effort") && !this.refused.has("reasoning_effort")) {
      this.stopReasoningInDecisions();
      return "reasoning_effort";
    }
    return undefined;
  }
}
