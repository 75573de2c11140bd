import { type ChildProcess, fork } from "node:child_process";
import { ModelError } from "../model.js";
import type { FromChild, Job, Results, ToChild, Update } from "./messages.js";

// By way of the package's root, so that the compiled file is found from `src/` too.
const ENTRY = new URL("../../../dist/models/embedded/child-main.js", import.meta.url);

interface Pending {
  onUpdate(update: Update): void;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The process that runs the model. A process and not a thread, because native code can take its host down. */
export class ModelProcess {
  /** Settles once the process is gone, for whatever reason. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #pending = new Map<number, Pending>();
  #nextId = 0;
  #holds = 0;
  #failure?: ModelError;

  constructor() {
    // In a process group of its own, it does not get the terminal's Ctrl-C. It leaves when the channel closes.
    this.#child = fork(ENTRY, { detached: true, execArgv: [], stdio: ["ignore", "ignore", "ignore", "ipc"] });
    this.#child.on("message", (message: FromChild) => this.#receive(message));
    this.ended = new Promise<string>((resolve) => {
      this.#child.once("exit", (code, signal) => resolve(signal ?? `exit code ${code}`));
      this.#child.on("error", (error) => resolve(error.message));
    }).then((cause) => {
      const hint = cause === "SIGKILL" ? ", perhaps for lack of memory" : "";
      this.#fail(new ModelError("broken_reply", `The embedded model's process stopped (${cause})${hint}.`));
    });
    this.#hold(0);
  }

  /** Runs a job after those before it. An abort rejects at once; the process stops at its next step. */
  async run<J extends Job>(
    job: J,
    onUpdate: (update: Update) => void,
    signal?: AbortSignal,
  ): Promise<Results[J["kind"]]> {
    if (this.#failure) throw this.#failure;
    signal?.throwIfAborted();
    const id = this.#nextId++;
    const result = new Promise((resolve, reject) => this.#pending.set(id, { onUpdate, resolve, reject }));
    const abort = (): void => this.#abandon(id, signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#send({ id, ...job });
    try {
      return (await result) as Results[J["kind"]];
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Keeps the program alive while someone waits for `work`. At all other times it may exit. */
  async awaited<T>(work: Promise<T>): Promise<T> {
    this.#hold(1);
    try {
      return await work;
    } finally {
      this.#hold(-1);
    }
  }

  async stop(): Promise<void> {
    this.#fail(new ModelError("broken_reply", "The embedded model was closed."));
    this.#child.kill();
    await this.awaited(this.ended);
  }

  #receive(message: FromChild): void {
    const pending = this.#pending.get(message.id);
    if (!pending) return;
    if (message.kind === "update") {
      try {
        pending.onUpdate(message.update);
      } catch (error) {
        this.#abandon(message.id, error);
      }
      return;
    }
    this.#pending.delete(message.id);
    if (message.kind === "done") pending.resolve(message.result);
    else pending.reject(new ModelError(message.code, message.message));
  }

  #abandon(id: number, reason: unknown): void {
    this.#pending.get(id)?.reject(reason);
    if (this.#pending.delete(id)) this.#send({ id, kind: "abort" });
  }

  #fail(error: ModelError): void {
    this.#failure ??= error;
    for (const { reject } of this.#pending.values()) reject(this.#failure);
    this.#pending.clear();
  }

  #send(message: ToChild): void {
    // A send fails only when the process is going, and its exit says why.
    this.#child.send(message, () => {});
  }

  #hold(change: number): void {
    this.#holds += change;
    for (const handle of [this.#child, this.#child.channel]) {
      if (this.#holds > 0) handle?.ref();
      else handle?.unref();
    }
  }
}
