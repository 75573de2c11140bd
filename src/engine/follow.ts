import { EventEmitter, on } from "node:events";
import type { Frame } from "../protocol/frames.js";
import { type SessionState, statusOf } from "../protocol/state.js";
import type { Caller } from "./caller.js";
import type { Room } from "./room.js";

const OPERATOR: Caller = { name: null, role: "host" };

/** A room's frames after `after`, for a program in this process, until the signal aborts or the room closes. */
export async function* follow(
  room: Room,
  after: number | "now",
  signal?: AbortSignal,
  caller = OPERATOR,
): AsyncGenerator<Frame> {
  const queue = new EventEmitter();
  const frames = on(queue, "frame", { signal });
  const send = (frame: Frame): void => void queue.emit("frame", frame);
  // With the reader gone there is no listener, and an error event would be thrown at the room.
  const close = (why: unknown): void => void (queue.listenerCount("error") > 0 && queue.emit("error", why));
  const membership = room.join(caller, after, { send, close, replay: async (page) => page.forEach(send) });
  membership.caughtUp.catch(close);
  try {
    for await (const [frame] of frames) yield frame;
  } finally {
    membership.leave();
  }
}

/** Waits until a session has ended, holds or is paused. */
export async function untilRest(room: Room, signal?: AbortSignal): Promise<SessionState> {
  for await (const _ of follow(room, "now", signal)) {
    const status = statusOf(room.state);
    // With nobody to wait for, a hold is about to become an ending.
    if (status !== "running" && !(status === "holding" && room.unattended)) break;
  }
  return room.state;
}
