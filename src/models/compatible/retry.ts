import type { Fault } from "./fault.js";

const LONGEST_WAIT_MS = 60_000;
const LONGEST_BACKOFF = 16;

/** How long to wait before retry number `retries + 1`, or undefined where waiting would not help or take too long. */
export function retryDelay(fault: Fault, retries: number, baseMs: number): number | undefined {
  const { retryAfterMs } = fault.particulars;
  if (!fault.isPassing || (retryAfterMs ?? 0) > LONGEST_WAIT_MS) return undefined;
  // llama-server closes a connection after each stream, so the next request often goes down a dead one.
  if (fault.particulars.unanswered && retries === 0) return 0;
  // Jitter keeps sessions that failed together from coming back together.
  const backoff = baseMs * Math.min(2 ** retries, LONGEST_BACKOFF);
  const jitter = (backoff / 2) * Math.random();
  return Math.max(retryAfterMs ?? 0, backoff / 2) + jitter;
}
