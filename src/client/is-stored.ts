import type { SessionEvent } from "../protocol/events.js";
import type { Frame } from "../protocol/frames.js";

/** An `ack` has a `seq` too, but it is that of another frame. */
export function isStored(frame: Frame): frame is SessionEvent {
  return "seq" in frame && frame.type !== "ack";
}
