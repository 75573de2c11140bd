import type { Draft, SessionEvent } from "../protocol/events.js";
import { apply, emptyState, type SessionState } from "../protocol/fold.js";
import { HOST } from "../protocol/names.js";
import type { Roster } from "../protocol/roster.js";
import { addUsage } from "../protocol/usage.js";
import { messageFrom } from "./commands.js";
import type { World } from "./world.js";

/** The command behind an event. */
export type Cause = Pick<SessionEvent, "actor" | "command_id">;

/** Makes drafts into the events that come next in this session's log. */
export function stamp(state: SessionState, at: string, drafts: (Draft & Cause)[]): SessionEvent[] {
  let { usage } = state;
  return drafts.map((draft, index) => {
    const head = { type: draft.type, session_id: state.id, seq: state.seq + index + 1, at };
    if (draft.type === "session_end") return { ...head, ...draft, usage };
    if ("usage" in draft && draft.usage) usage = addUsage(usage, draft.usage);
    return { ...head, ...draft };
  });
}

/** The first events of a session, and the state that they fold to. */
export function opening(
  id: string,
  roster: Roster,
  world: Pick<World, "now" | "newId">,
): { state: SessionState; events: SessionEvent[] } {
  const state = { ...emptyState(), id };
  const events: SessionEvent[] = [];
  const add = (draft: Draft): void => {
    const [event] = stamp(state, world.now(), [draft]) as [SessionEvent];
    apply(state, event);
    events.push(event);
  };
  add({ type: "session_start", roster });
  if (roster.topic) add(messageFrom(state, world.newId(), HOST, roster.topic));
  return { state, events };
}
