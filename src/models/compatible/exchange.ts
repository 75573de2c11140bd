import type { ModelRequest } from "../model.js";
import type { Answer } from "./answer.js";
import type { Client } from "./client.js";
import { EventReader } from "./event-reader.js";
import { Fault } from "./fault.js";
import type { JsonObject } from "./json.js";
import { usageOf } from "./usage.js";

/** How long a finished answer waits for its usage, and a finished stream for its connection to be freed. */
const GRACE_MS = 2000;

type Reader = ReadableStreamDefaultReader<Uint8Array>;

/** One HTTP request, read into `answer`. Reports its usage however it ends, and throws a `Fault` if it failed. */
export async function exchange(
  client: Client,
  body: JsonObject,
  answer: Answer,
  { signal, onUsage }: Pick<ModelRequest, "signal" | "onUsage">,
  timeoutMs: number,
): Promise<void> {
  signal.throwIfAborted();
  const upstream = new AbortController();
  const abort = () => upstream.abort();
  signal.addEventListener("abort", abort);
  let idle = setTimeout(abort, timeoutMs);
  let isAccepted = false;

  const events = new EventReader((chunk) => {
    signal.throwIfAborted();
    isAccepted = true;
    answer.add(chunk);
  });

  async function read(reader: Reader): Promise<void> {
    while (!events.done && !answer.isCutOff) {
      const { finish, written } = answer;
      const next = await reader.read().catch(() => undefined);
      if (!next && finish) return;
      if (!next) throw new Fault("broken", "the connection was lost");
      if (next.done) return events.end();
      events.write(next.value);

      // Comments and empty deltas do not restart the timer: a stalled provider keeps sending those.
      if (answer.finish && !finish) {
        clearTimeout(idle);
        idle = setTimeout(abort, Math.min(timeoutMs, GRACE_MS));
      } else if (answer.written.length > written.length) idle.refresh();
    }
    if (events.done) release(reader, abort);
    else abort();
  }

  try {
    const response = await client.complete(body, upstream.signal);
    if (response.body) await read(response.body.getReader());
    signal.throwIfAborted();
    answer.end();
    signal.throwIfAborted();
  } catch (error) {
    const wasStopped = upstream.signal.aborted;
    // A provider that has not answered yet may already be working.
    isAccepted ||= wasStopped;
    abort();
    signal.throwIfAborted();
    throw wasStopped && !answer.finish ? new Fault("timeout", `silent for ${timeoutMs / 1000} s`) : error;
  } finally {
    clearTimeout(idle);
    signal.removeEventListener("abort", abort);
    if (isAccepted)
      onUsage(usageOf(answer.counts, body, answer.written, answer.finish !== "" && !answer.isCutOff));
  }
}

/** Cancelling at `[DONE]` would close a connection that the next request can reuse, so let it end by itself. */
function release(reader: Reader, abort: () => void): void {
  const timer = setTimeout(abort, GRACE_MS).unref();
  reader.read().then(
    ({ done }) => done && clearTimeout(timer),
    () => clearTimeout(timer),
  );
}
