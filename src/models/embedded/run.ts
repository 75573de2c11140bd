import type { LlamaContextSequence, LlamaModel, SequenceEvaluateOptions, Token } from "node-llama-cpp";
import { ModelError } from "../model.js";
import { BATCH, type Caches } from "./caches.js";
import type { ChatFormat } from "./chat-format.js";
import type { Update } from "./messages.js";

/** What a job works with. */
export interface Bench {
  model: LlamaModel;
  format: ChatFormat;
  caches: Caches;
  signal: AbortSignal;
  report(update: Update): void;
}

/** One request's pass through the model: it reads what the cache lacks, and counts tokens as it goes. */
export class Run {
  readonly #promptLength: number;
  readonly #cached: number;
  /** Given to the run, but not read by the model until a next token is wanted. */
  #unread: Token[];

  private constructor(
    private readonly bench: Bench,
    private readonly sequence: LlamaContextSequence,
    prompt: Token[],
  ) {
    this.#promptLength = prompt.length;
    this.#cached = sequence.nextTokenIndex;
    this.#unread = prompt.slice(this.#cached);
  }

  /** `room` is the most tokens that will follow the prompt. */
  static async start(bench: Bench, caller: string, prompt: Token[], room: number): Promise<Run> {
    const { window } = bench.caches;
    if (prompt.length + room > window) {
      throw new ModelError(
        "context_overflow",
        `A prompt of ${prompt.length} tokens leaves no room for an answer in the embedded model's window of ${window}. Raise its context_window, or start a new session.`,
      );
    }
    const sequence = await bench.caches.take(caller, prompt.length + room);
    // The last token is always read anew, because the cache does not keep what was predicted after it.
    await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
    return new Run(bench, sequence, prompt);
  }

  /** Puts words in the model's mouth. They are read in a batch, which is far quicker than writing them. */
  force(tokens: Token[]): void {
    this.#unread.push(...tokens);
  }

  /** How likely each token is to come next. The caller must `force` one before it asks again. */
  async odds(): Promise<Map<Token, number>> {
    const tokens = await this.#readUpToLastBatch();
    const steps = this.sequence.evaluateWithMetadata(
      tokens,
      { probabilities: true },
      { yieldEogToken: true },
    );
    const { value } = await steps.next();
    await steps.return();
    this.#count(1);
    if (!value) throw new Error("the model predicted nothing");
    return value.probabilities;
  }

  /** Writes until the caller stops asking, the token that ends a turn included. */
  async *write(options: SequenceEvaluateOptions): AsyncGenerator<Token> {
    const tokens = await this.#readUpToLastBatch();
    for await (const token of this.sequence.evaluate(tokens, { ...options, yieldEogToken: true })) {
      this.#count(1);
      this.#unread = [token];
      yield token;
      this.bench.signal.throwIfAborted();
    }
  }

  async #readUpToLastBatch(): Promise<Token[]> {
    this.bench.signal.throwIfAborted();
    while (this.#unread.length > BATCH) {
      await this.sequence.evaluateWithoutGeneratingNewTokens(this.#unread.splice(0, BATCH));
      this.#count(0);
      this.bench.signal.throwIfAborted();
    }
    return this.#unread.splice(0);
  }

  /** `predicted` is 1 where the model has named a token beyond those it has read. */
  #count(predicted: 0 | 1): void {
    const read = this.sequence.nextTokenIndex;
    const input_tokens = Math.min(read, this.#promptLength);
    const output_tokens = read - input_tokens + predicted;
    this.bench.report({ usage: { input_tokens, cached_tokens: this.#cached, output_tokens, cost_usd: 0 } });
  }
}
