import { Fault, type FaultKind, faultFromBody } from "./fault.js";
import { asList, asObject, asText, isObject, type JsonObject } from "./json.js";
import { type Sink, ThinkTags } from "./think-tags.js";
import { ToolDeltas } from "./tool-deltas.js";
import type { Counts } from "./usage.js";

/** Finish reasons are an open set. Any that is not known to be bad is an ordinary ending. */
const BAD_FINISHES: [RegExp, FaultKind][] = [
  [/malformed/i, "bad_sample"],
  [/content_filter|safety|prohibited|recitation/i, "filtered"],
  [/error|insufficient|abort|fail/i, "broken"],
];
const AT_LIMIT = /length|max_tokens/i;
const MAX_REASONING_CHARS = 256_000;

interface AnswerOptions {
  sink?: Sink;
  /** Past this much text the answer is cut off, for servers that ignore the token limit. */
  maxChars: number;
  reasoningIsUnopened: boolean;
}

/** One answer, as its chunks arrive. */
export class Answer {
  /** As it came, tags included. */
  content = "";
  text = "";
  reasoning = "";
  /** All that the model wrote, of every kind. */
  written = "";
  finish = "";
  /** We stopped it, so the provider's count is not final. */
  isCutOff = false;
  readonly tools = new ToolDeltas();
  readonly counts: Counts = {};
  /** Reasoning that has to go back with tool calls, in the fields that it came in. Others refuse those fields. */
  readonly replayed: { reasoning_content?: string; reasoning_details?: JsonObject[] } = {};
  private readonly tags: ThinkTags;
  private hasReasoningField = false;

  constructor(private readonly options: AnswerOptions) {
    const onText = (text: string) => {
      this.text += text;
      options.sink?.onText(text);
    };
    // llama.cpp can send the same reasoning both in a field and in tags.
    const onThinking = (text: string) => this.hasReasoningField || this.think(text);
    this.tags = new ThinkTags({ onText, onThinking }, options.reasoningIsUnopened);
  }

  get isTruncated(): boolean {
    return AT_LIMIT.test(this.finish);
  }

  /** Reasoning, seen or hidden, used up the token limit before the answer began. */
  get isStarved(): boolean {
    if (!this.isTruncated || this.text !== "" || this.tools.calls.length > 0) return false;
    // llama.cpp, known by its timings, hides no reasoning: there, silence is a call that never took shape.
    return this.reasoning !== "" || (this.written === "" && !this.counts.timings);
  }

  add(chunk: JsonObject): void {
    const groq = asObject(chunk.x_groq);
    const choice = asObject(asList(chunk.choices)[0]);
    const usage = chunk.usage ?? groq.usage ?? choice.usage;
    if (isObject(usage)) this.counts.usage = usage;
    if (isObject(chunk.timings)) this.counts.timings = chunk.timings;

    const error = chunk.error || groq.error || choice.error || (chunk.object === "error" && chunk);
    if (error) throw faultFromBody({ error });
    if (this.isCutOff) return;

    this.addDelta(asObject(choice.delta ?? choice.message));
    const finish = asText(choice.finish_reason);
    if (finish) {
      const kind = BAD_FINISHES.find(([pattern]) => pattern.test(finish))?.[1];
      if (kind) throw new Fault(kind, `finish reason ${finish}`);
      this.finish = finish;
    } else if (this.isEndless() && !this.finish) {
      this.finish = "length";
      this.isCutOff = true;
    }
  }

  end(): void {
    if (!this.finish) throw new Fault("broken", "the stream ended without a finish reason");
    this.tags.end(this.isTruncated);
  }

  private isEndless(): boolean {
    const { maxChars } = this.options;
    return this.text.length > maxChars || this.written.length > maxChars + MAX_REASONING_CHARS;
  }

  private addDelta(delta: JsonObject): void {
    // Where several of these come together, they are copies of one another.
    this.addReasoning(
      asText(delta.reasoning_content) || asText(delta.reasoning) || joinParts(delta.reasoning_details),
    );
    this.keepForReplay(delta);
    if (Array.isArray(delta.content))
      for (const part of delta.content.map(asObject)) {
        if (part.type === "thinking") this.addReasoning(asText(part.thinking) || joinParts(part.thinking));
        else this.addContent(asText(part.text));
      }
    else this.addContent(asText(delta.content) || asText(delta.refusal));
    if (delta.tool_calls) for (const call of asList(delta.tool_calls)) this.written += this.tools.add(call);
  }

  private keepForReplay({ reasoning_content: text, reasoning_details: details }: JsonObject): void {
    const { replayed } = this;
    if (typeof text === "string") replayed.reasoning_content = (replayed.reasoning_content ?? "") + text;
    if (!Array.isArray(details)) return;
    replayed.reasoning_details ??= [];
    for (const piece of details.map(asObject)) {
      // A block of text comes in pieces, and its signature covers the whole.
      const last = replayed.reasoning_details.at(-1);
      if (last?.type === "reasoning.text" && piece.type === last.type && piece.index === last.index)
        Object.assign(last, {
          text: asText(last.text) + asText(piece.text),
          signature: piece.signature || last.signature,
        });
      else replayed.reasoning_details.push({ ...piece });
    }
  }

  private addContent(piece: string): void {
    if (!piece) return;
    this.content += piece;
    this.written += piece;
    this.tags.write(piece);
  }

  private addReasoning(piece: string): void {
    if (!piece) return;
    this.hasReasoningField = true;
    this.written += piece;
    this.think(piece);
  }

  private think(piece: string): void {
    this.reasoning += piece;
    this.options.sink?.onThinking(piece);
  }
}

function joinParts(parts: unknown): string {
  if (!Array.isArray(parts)) return "";
  return parts.map((part) => asText(asObject(part).text) || asText(asObject(part).summary)).join("");
}
