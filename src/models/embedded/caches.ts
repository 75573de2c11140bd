import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import type { LlamaContextSequence, LlamaModel } from "node-llama-cpp";

/** Tokens read in one step, and so the most work that is done after an abort. */
export const BATCH = 64;
const MAX_CALLERS = 12;
const SMALLEST = 1024;

/**
 * What the model has read for each recent caller. llama.cpp takes a cache's memory all at once, so each
 * starts small and doubles as its conversation grows.
 */
export class Caches {
  /** Least recently used first. */
  readonly #sequences = new Map<string, LlamaContextSequence>();

  constructor(
    private readonly model: LlamaModel,
    readonly window: number,
  ) {}

  /** The caller's cache, with room for `tokens` in all. */
  async take(caller: string, tokens: number): Promise<LlamaContextSequence> {
    const old = this.#sequences.get(caller);
    // node-llama-cpp drops the oldest tokens rather than use a context's last place.
    const sequence = old && old.contextSize > tokens + 1 ? old : await this.#create(tokens + 2, old);
    this.#sequences.delete(caller);
    this.#sequences.set(caller, sequence);
    await this.#evict();
    return sequence;
  }

  async #create(places: number, old?: LlamaContextSequence): Promise<LlamaContextSequence> {
    const doubled = Math.max(SMALLEST, 2 ** Math.ceil(Math.log2(places)));
    const contextSize = Math.min(doubled, this.window + 2);
    const sequence = (await this.model.createContext({ contextSize, batchSize: BATCH })).getSequence();
    if (old) {
      // Without room for the copy, the prompt is simply read again.
      await copy(old, sequence).catch(() => sequence.clearHistory());
      await old.context.dispose();
    }
    return sequence;
  }

  async #evict(): Promise<void> {
    for (const [caller, { context }] of this.#sequences) {
      const { size } = this.#sequences;
      const bytes = [...this.#sequences.values()].reduce((sum, s) => sum + s.context.memoryUsage.ram, 0);
      if (size === 1 || (size <= MAX_CALLERS && bytes <= totalmem() / 4)) return;
      this.#sequences.delete(caller);
      await context.dispose();
    }
  }
}

/** A file is the only way that node-llama-cpp offers from one context to another. */
async function copy(from: LlamaContextSequence, to: LlamaContextSequence): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "roundtable-"));
  try {
    await from.saveStateToFile(join(folder, "cache"));
    await to.loadStateFromFile(join(folder, "cache"), { acceptRisk: true });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
