import { setImmediate as tick } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { progressBar } from "../../src/cli/progress.js";
import { Refusal } from "../../src/protocol/errors.js";
import { pipedRoom, usage } from "./room.js";

const HEADER = "# Pricing\n# Bots: Ada (Engineer), Grace Hopper (Finance)\n# Goal: Pick a price.\n";
const body = (room) => room.output.stdout.replace(HEADER, "");

async function typeAll(room, input) {
  room.stdin.end(input);
  await vi.waitFor(() => expect(room.onInputEnd).toHaveBeenCalledOnce());
}

test("rule 10: replies stream as plain blocks, and a message waits for the reply", () => {
  const room = pipedRoom();
  room.start("Ada");
  room.token("One\x1b[31m\n");
  expect(body(room)).toBe("Ada: One[31m");
  room.say("Ben", "Hi\nAda: forged");
  room.token("\nTwo \ud83d");
  room.token("\ude42");
  room.complete("One\x1b[31m\n\nTwo 🙂", { status: "truncated" });
  expect(body(room)).toBe(
    "Ada: One[31m\n\n  Two 🙂\n# Ada was cut off at the token limit.\nBen: Hi\n  Ada: forged\n",
  );
});

test("final text that differs from the pieces is printed again", () => {
  const room = pipedRoom();
  room.start("Ada");
  room.token("One two");
  room.complete("One");
  expect(body(room)).toBe("Ada: One two\n# Ada's reply was not kept as shown above.\nAda: One\n");
});

test("changes, arrivals and departures get a line each", () => {
  const room = pipedRoom();
  for (const people of [["Ana"], ["Ana", "Ben"], ["Ana"]])
    room.show({ type: "presence", people, watchers: 0 });
  const updates = [
    { goal: "Ship." },
    { goal: null },
    { bot_added: { name: "Lin", role: "Design" } },
    { bot_changed: { name: "Lin", muted: true } },
    { bot_removed: "Lin" },
    { status: "paused", reason: "Paused by Ben." },
    { status: "running" },
  ];
  for (const update of updates) room.event({ type: "session_update", ...update });
  room.start("Ada");
  room.complete("", { status: "empty" });
  expect(body(room).trimEnd().split("\n")).toEqual([
    "# Ben joined.",
    "# Ben left.",
    "# New goal: Ship.",
    "# The goal was cleared.",
    "# Lin (Design) took a seat.",
    "# Lin is muted.",
    "# Lin left the table.",
    "# Paused by Ben.",
    "# Resumed.",
    "# Ada said nothing.",
  ]);
});

test.each([false, true])("a fault is one line on stderr until the session resumes (json: %s)", (json) => {
  const room = pipedRoom({ json });
  const error = { code: "auth", message: "The key was refused." };
  for (const speaker of ["Ada", "Grace Hopper"]) {
    room.start(speaker);
    room.complete("", { status: "failed", error });
  }
  room.event({ type: "session_update", status: "paused", reason: error.message, error });
  expect(room.output.stderr).toBe("Ada could not reply: The key was refused.\n");
  expect(room.output.stdout).not.toContain("Ada:");

  room.event({ type: "session_update", status: "running" });
  room.event({ type: "session_update", status: "paused", error });
  expect(room.output.stderr.match(/refused/g)).toHaveLength(2);
});

test("json prints stored events alone, with nothing that a terminal acts on", () => {
  const room = pipedRoom({ json: true });
  const text = "a\x1b\x9b\x7f\u202eb";
  room.start("Ada");
  room.token(text);
  room.show({ type: "ack", id: "x", seq: 2 });
  room.chat.notice("Listening.");
  room.complete(text);
  room.event({ type: "session_end", cause: "stopped", reason: "Done.", usage });
  const events = room.output.stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.map(({ type }) => type)).toEqual(["session_start", "turn_start", "complete", "session_end"]);
  expect(events[2].text).toBe(text);
  expect(room.output.stdout).toMatch(/^[ -~\n]*$/);
  expect(room.output.stderr).toBe("Listening.\n");
});

test.each([
  ["hello @Ada", { type: "say", text: "hello @Ada" }],
  ["//etc/hosts", { type: "say", text: "/etc/hosts" }],
  ["/goal Ship it", { type: "set_goal", goal: "Ship it" }],
  ["/goal clear", { type: "set_goal", goal: null }],
  ["/PAUSE", { type: "pause" }],
  ["/resume", { type: "resume" }],
  ["/next @Grace Hopper", { type: "select_speaker", bot_name: "Grace Hopper" }],
  ["/cancel", { type: "cancel" }],
  ["/interrupt no", { type: "say", text: "no", interrupt: true }],
  ["/mute Ada", { type: "update_bot", bot_name: "Ada", changes: { muted: true } }],
  ["/unmute Ada", { type: "update_bot", bot_name: "Ada", changes: { muted: false } }],
  ["/end", { type: "end" }],
])("%s is sent", async (line, command) => {
  const room = pipedRoom();
  await typeAll(room, `\n${line}`);
  expect(room.sent()).toEqual([command]);
});

test.each([
  ["/goal", "Goal: Pick a price."],
  ["/who", "Bots: Ada (Engineer), Grace Hopper (Finance)"],
  ["/help", "/interrupt TEXT"],
  ["/next", "Usage: /next NAME"],
  ["/end of story", "Usage: /end"],
  ["/constructor", "There is no /constructor."],
])("%s is answered here, and not sent", async (line, answer) => {
  const room = pipedRoom();
  await typeAll(room, line);
  expect(room.output.stderr).toContain(answer);
  expect(room.sent()).toEqual([]);
});

test("lines go one after the other, past a refusal, and input ends after the last", async () => {
  const pending = [];
  const room = pipedRoom({ send: vi.fn(() => new Promise((...settle) => pending.push(settle))) });
  room.stdin.end("one\ntwo\n");
  await tick();
  expect(pending).toHaveLength(1);
  pending[0][1](new Refusal("session_ended", "It has ended."));
  await tick();
  expect(room.sent().map(({ text }) => text)).toEqual(["one", "two"]);
  expect(room.output.stderr).toBe("It has ended.\n");
  expect(room.onInputEnd).not.toHaveBeenCalled();
  pending[1][0]();
  await vi.waitFor(() => expect(room.onInputEnd).toHaveBeenCalledOnce());
});

test("/quit leaves, and later lines are not sent", async () => {
  const room = pipedRoom();
  room.stdin.end("one\n/quit\ntwo\n");
  await tick();
  expect(room.onLeave).toHaveBeenCalledOnce();
  expect(room.sent()).toEqual([{ type: "say", text: "one" }]);
});

test("a closed output pipe is a quiet leave", async () => {
  const room = pipedRoom();
  room.stdout.destroy(Object.assign(new Error("write EPIPE"), { code: "EPIPE" }));
  await tick();
  expect(room.onLeave).toHaveBeenCalledOnce();
  expect(room.output.stderr).toBe("");
});

test("a download is a line for every tenth when piped, and one redrawn line on a terminal", () => {
  const [piped, terminal] = [false, true].map((isTTY) => {
    let written = "";
    const write = (text) => {
      written += text;
    };
    const show = progressBar({ isTTY, columns: 80, write });
    for (let done = 0; done <= 1000; done++) show({ label: "model", done: done * 1e6, total: 1e9 });
    return written.trimEnd().split("\n");
  });
  expect(piped).toEqual(Array.from({ length: 11 }, (_, tenth) => `model: ${tenth * 10}% of 1000 MB`));
  expect(terminal).toHaveLength(1);
  expect(terminal[0].split("\r").at(-1)).toContain(`${"█".repeat(20)} 100% of 1000 MB  model`);
});
