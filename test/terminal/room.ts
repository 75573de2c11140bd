import { PassThrough, Writable } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { WriteStream } from "node:tty";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/headless";
import { onTestFinished, vi } from "vitest";
import { openChat } from "../../src/cli/chat/index.js";
import { Frame } from "../../src/protocol/frames.js";

export const usage = { input_tokens: 1200, cached_tokens: 0, output_tokens: 34, cost_usd: null };

const bots = [
  { name: "Ada", role: "Engineer" },
  { name: "Grace Hopper", role: "Finance" },
];

/** A chat that has been shown the start of a session, and the means to play it the rest. */
function room(streams, options) {
  const calls = { send: vi.fn(async () => {}), onInputEnd: vi.fn(), onLeave: vi.fn(), ...options };
  const chat = openChat({ ...calls, ...streams });
  onTestFinished(() => chat.close());
  let seq = 0;
  let turn = { message_id: "", speaker: "" };
  const show = (frame) => chat.show(Frame.parse(frame));
  const event = (fields) => show({ ...fields, session_id: "s", seq: ++seq, at: "2030-01-01T00:00:00Z" });

  const session = { id: "s", name: "Pricing", status: "holding", goal: "Pick a price.", bots: [] };
  show({ type: "welcome", protocol: 1, session, last_seq: 1, you: { name: "Ana", role: "host" } });
  event({ type: "session_start", roster: { name: "Pricing", goal: "Pick a price.", bots } });

  return {
    ...calls,
    ...streams,
    chat,
    show,
    event,
    sent: () => calls.send.mock.calls.map(([command]) => command),
    say: (speaker, text) => event({ type: "message", message_id: `m${seq}`, speaker, text }),
    start(speaker) {
      turn = { message_id: `m${seq}`, speaker };
      event({ type: "turn_start", ...turn });
    },
    token: (text, more = {}) => show({ type: "token", ...turn, text, ...more }),
    complete: (text, more = {}) =>
      event({ type: "complete", ...turn, text, status: "ok", model: "m", usage, ...more }),
  };
}

export function pipedRoom(options = {}) {
  const output = { stdout: "", stderr: "" };
  const sink = (name) =>
    new Writable({
      write(chunk, _, done) {
        output[name] += chunk;
        done();
      },
    });
  const streams = { stdin: new PassThrough(), stdout: sink("stdout"), stderr: sink("stderr") };
  return { ...room(streams, options), output };
}

export function terminalRoom({ columns = 40, rows = 12, env = {}, ...options } = {}) {
  const variables = { TERM: "xterm-256color", NO_COLOR: undefined, FORCE_COLOR: undefined, ...env };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());

  const terminal = new Terminal({ cols: columns, rows, allowProposedApi: true });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  let written = "";
  const stdout = new Writable({
    write(chunk, _, done) {
      written += chunk;
      terminal.write(chunk);
      done();
    },
  });
  const getColorDepth = () => WriteStream.prototype.getColorDepth({ ...variables });
  Object.assign(stdout, { isTTY: true, columns, rows, getColorDepth });
  const stdin = Object.assign(new PassThrough(), { isTTY: true, setRawMode: vi.fn() });

  /** Everything on the screen and above it, once the chat has drawn. */
  async function lines() {
    await tick();
    await tick();
    await new Promise((resolve) => terminal.write("", resolve));
    const buffer = terminal.buffer.active;
    const all = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y).translateToString(true));
    return all
      .map((line) => line.trimEnd())
      .join("\n")
      .trimEnd()
      .split("\n");
  }

  return {
    ...room({ stdin, stdout, stderr: stdout }, options),
    terminal,
    lines,
    written: () => written,
    /** What follows the header. */
    async body() {
      const all = await lines();
      return all.slice(all.indexOf("· Goal: Pick a price.") + 1);
    },
    async type(keys) {
      stdin.write(keys);
      await lines();
    },
    async resize(columns, rows) {
      await lines();
      terminal.resize(columns, rows);
      Object.assign(stdout, { columns, rows }).emit("resize");
    },
  };
}
