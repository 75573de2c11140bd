import { type Model, ModelError } from "../models/model.js";
import type { Fault } from "../protocol/errors.js";
import type { Draft } from "../protocol/events.js";
import { addUsage, NO_USAGE, type Usage } from "../protocol/usage.js";

/** The one piece of model work that a session has under way: a decision or a reply. It stores nothing itself. */
export abstract class Call {
  /** Set once the work has ended, well or badly. */
  settled = false;
  /** Resolves then, and never rejects. */
  done: Promise<void> = Promise.resolve();
  protected usage: Usage = NO_USAGE;
  protected model?: Model;
  protected failure?: unknown;
  private readonly aborter = new AbortController();
  protected readonly signal: AbortSignal = this.aborter.signal;

  protected readonly onUsage = (usage: Usage): void => {
    this.usage = addUsage(this.usage, usage);
  };

  /** Read late: a server's only model is not known by name until it has been asked. */
  protected get modelId(): string {
    return this.model?.id ?? "unknown";
  }

  protected abstract work(): Promise<void>;

  /** The events that close the call, once it has settled, given the session's state by then. */
  abstract close(): Draft[];

  start(): Promise<void> {
    this.done = this.work()
      .catch((error: unknown) => {
        if (!this.signal.aborted) this.failure = error;
      })
      .then(() => {
        this.settled = true;
      });
    return this.done;
  }

  /** Aborts the upstream request, and waits until its usage is known. */
  async stop(): Promise<Draft[]> {
    this.aborter.abort();
    await this.done;
    return this.close();
  }
}

export function faultOf(error: unknown): Fault {
  if (error instanceof ModelError) return { code: error.code, message: error.message };
  return { code: "internal", message: `An unexpected fault, which is a bug in Roundtable: ${String(error)}` };
}
