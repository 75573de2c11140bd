import { Refusal } from "../protocol/errors.js";
import type { Frame } from "../protocol/frames.js";
import { resultOf } from "../protocol/result.js";
import { createEngine } from "./engine.js";
import { Aborted, SessionFailed } from "./errors.js";
import { check } from "./schema.js";
import type { Engine, QueryOptions, Result, Session } from "./types.js";

const ONLY_AT_THE_START = [
  "roster",
  "topic",
  "vars",
  "seed",
  "provider",
  "model",
  "attachments",
  "unattended",
] as const;

/** Runs a session until it ends, holds or is paused, and yields its frames. Leaving early pauses it. */
export async function* query<Outcome = Record<string, unknown>>(
  options: QueryOptions<Outcome>,
): AsyncGenerator<Frame, Result<Outcome>> {
  const { signal } = options;
  refuseMismatch(options);
  if (signal?.aborted) throw new Aborted(options.sessionId, { cause: signal.reason });
  const engine = await createEngine(options);
  let running: Session | undefined;
  // A session that has ended meanwhile refuses, and a server that is gone cannot be told.
  const pause = async (): Promise<void> => running?.send({ type: "pause" }).catch(() => {});
  try {
    const { session, after } = await begin(engine, options);
    running = session;
    // Heard here as well, since the program may be busy elsewhere and not asking for a frame.
    signal?.addEventListener("abort", pause);
    const asked = new Set<string>();
    for await (const frame of session.frames({ after, signal, untilRest: true })) {
      yield frame;
      for (const call of awaitingApproval(frame)) {
        if (!asked.has(call.call_id)) await answer(session, call, options);
        asked.add(call.call_id);
      }
    }
    running = undefined;
    return await conclude(session, options);
  } finally {
    signal?.removeEventListener("abort", pause);
    await pause();
    await engine.close();
  }
}

/** Runs a session as `query` does, and gives only what it came to. */
export async function ask<Outcome = Record<string, unknown>>(
  options: QueryOptions<Outcome>,
): Promise<Result<Outcome>> {
  const frames = query(options);
  for (;;) {
    const step = await frames.next();
    if (step.done) return step.value;
  }
}

function refuseMismatch(options: QueryOptions): void {
  const refuse = (message: string): never => {
    throw new Refusal("invalid_request", message);
  };
  if (options.sessionId !== undefined) {
    const fixed = ONLY_AT_THE_START.find((key) => options[key] !== undefined);
    if (fixed) refuse(`${fixed} is set when a session starts, so it cannot go with sessionId.`);
  } else if (options.roster === undefined) refuse("Give a roster to start, or a sessionId to continue.");
  else if (options.text !== undefined) refuse("text goes with sessionId. A new session opens with topic.");
  if (options.unattended && options.approve)
    refuse("An unattended session denies every call that needs approval, so approve cannot go with it.");
}

async function begin(engine: Engine, options: QueryOptions): Promise<{ session: Session; after: number }> {
  const { roster = "", sessionId, text, goal, instructions, maxTurns } = options;
  if (sessionId === undefined) {
    // Only an ending has an outcome.
    const { unattended = options.outcome !== undefined && !options.approve } = options;
    return { session: await engine.start({ ...options, roster, unattended }), after: 0 };
  }
  const session = await engine.open(sessionId);
  const { status, last_seq: after } = await session.record();
  if (goal !== undefined) await session.send({ type: "set_goal", goal });
  if (instructions !== undefined) await session.send({ type: "set_instructions", instructions });
  if (maxTurns !== undefined) await session.send({ type: "set_limits", limits: { max_turns: maxTurns } });
  if (text !== undefined && status === "ended") await reopen(session, text);
  else if (text !== undefined) await session.send({ type: "say", text });
  if (status === "paused") await session.send({ type: "resume" });
  return { session, after };
}

/** An ended session takes no message, and once reopened a bot may start before the message is in. */
async function reopen(session: Session, text: string): Promise<void> {
  await session.send({ type: "resume" });
  await session.send({ type: "say", text, interrupt: true }).catch(async (error: unknown) => {
    await session.send({ type: "pause" }).catch(() => {});
    throw error;
  });
}

interface Waiting {
  call_id: string;
  name: string;
  arguments?: Record<string, unknown>;
}

function awaitingApproval(frame: Frame): Waiting[] {
  if (frame.type === "welcome") return frame.session.awaiting_approval ?? [];
  return frame.type === "tool_call" && frame.status === "pending" && frame.needs_approval ? [frame] : [];
}

async function answer(session: Session, call: Waiting, { approve }: QueryOptions): Promise<void> {
  const allow = (await approve?.({ name: call.name, arguments: call.arguments ?? {} })) === true;
  await session.send({ type: "approve", call_id: call.call_id, allow }).catch((error: Refusal) => {
    // Another host has answered, or the reply was stopped.
    if (error.code !== "not_found") throw error;
  });
}

async function conclude<Outcome>(session: Session, options: QueryOptions<Outcome>): Promise<Result<Outcome>> {
  const { session_id: sessionId, error, outcome, outcome_error, ...rest } = resultOf(await session.record());
  if (error) throw new SessionFailed(sessionId, error);
  const { value, fault = outcome_error } =
    outcome && options.outcome
      ? await check(options.outcome, outcome)
      : { value: outcome as Outcome | undefined };
  return { sessionId, ...rest, outcome: value, outcomeError: fault };
}
