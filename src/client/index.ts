// `roundtable/client`. It runs in a browser, and must not pull in a schema library.
export type { Command } from "../protocol/commands.js";
export { Refusal, RoundtableError } from "../protocol/errors.js";
export type { Frame, FrameOf } from "../protocol/frames.js";
export { Client, type ClientOptions } from "./client.js";
