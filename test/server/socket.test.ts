import { get } from "node:http";
import { expect, test } from "vitest";
import { Frame } from "../../src/protocol/frames.js";
import { connect } from "../support/client.js";
import { gate, select, stream, thinking } from "../support/fake-provider.js";
import { BOTS, bot, openServer, openTable } from "../support/table.js";

test("a late joiner gets welcome, the history, the reply so far as one piece, then the live stream", async () => {
  const rest = gate();
  const replies = [stream(thinking("Hm."), "One, ", "two", rest)];
  const { ana, join, id } = await openTable({ goal: "Count." }, { decisions: [select("Ada")], replies });
  const { message_id } = await ana.until({ type: "turn_start" });
  await ana.until(() => ana.streamed(message_id) === "One, two");
  const ben = await join("Ben");
  await ben.until({ type: "token" });
  expect(ben.frames.slice(0, 7)).toMatchObject([
    {
      type: "welcome",
      protocol: 1,
      last_seq: 4,
      you: { name: "Ben", role: "host" },
      session: { id, status: "running", goal: "Count." },
    },
    { type: "session_start", seq: 1 },
    { type: "message", speaker: "Host", text: "Begin." },
    { type: "decision" },
    { type: "turn_start" },
    { type: "thinking", text: "Hm.", replace: true },
    { type: "token", text: "One, two", replace: true },
  ]);
  rest.open(", three.");
  await Promise.all([ana.held(), ben.held()]);
  expect(ben.streamed(message_id)).toBe("One, two, three.");
  expect(ben.events()).toEqual(ana.events());
  for (const frame of ben.frames) expect(Frame.parse(frame)).toEqual(frame);
});

test.each([
  ["2", [3, 4]],
  ["now", [4]],
  ["99", [4]],
])("after=%s gives events %j", async (after, seqs) => {
  const { ana, join } = await openTable();
  await ana.held();
  const ben = await join("Ben", { after });
  await ben.send({ type: "pause" });
  await ben.until({ type: "session_update" });
  expect(ben.events().map((event) => event.seq)).toEqual(seqs);
});

test("clients that join while events pour in each get every event once, in order", async () => {
  const { ana, join } = await openTable({ turn_order: "round_robin", limits: { max_turns: 120 } });
  const others = [];
  for (let turn = 10; turn <= 110; turn += 10) {
    await ana.until({ type: "complete" }, turn);
    others.push(await join());
  }
  await Promise.all([ana, ...others].map((client) => client.ended()));
  for (const other of others) expect(other.events()).toEqual(ana.events());
});

test("a command is acknowledged with its event, and a repeat by the same person is applied once", async () => {
  const { ana, join } = await openTable({ turn_order: "manual" });
  const first = await ana.say("Once", { id: "x" });
  expect(ana.all({ seq: first.seq, type: "message" })).toMatchObject([
    { text: "Once", actor: "Ana", command_id: "x" },
  ]);
  expect(await (await join("ANA")).say("Once", { id: "x" })).toEqual(first);
  expect(await ana.say("Twice", { id: "x" })).toMatchObject({ type: "error", code: "id_reused" });
  await (await join("Ben")).say("Once", { id: "x" });
  await ana.until({ type: "message", speaker: "Ben" });
  expect(ana.all({ text: "Once" }).map((message) => message.speaker)).toEqual(["Ana", "Ben"]);
});

test("a repeated cancel that had nothing to stop does not stop a later reply", async () => {
  const rest = gate();
  const { ana } = await openTable({ topic: undefined }, { replies: [stream("Well", rest)] });
  await ana.send({ type: "cancel", id: "x" });
  await ana.say("@Ada");
  await ana.until({ type: "token" });
  await ana.send({ type: "cancel", id: "x" });
  rest.open();
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
});

test.each([
  [{ type: "dance" }, "invalid_request", "type"],
  [{ type: "say", text: "  " }, "invalid_request", "text: cannot be empty"],
  [{ type: "say", txt: "Hi" }, "invalid_request", "txt"],
  [{ type: "say", text: "x".repeat(32_001) }, "invalid_request", "32000"],
  [{ type: "say", text: "Hi", as: "A\u200bDA" }, "name_taken", "Ada is a bot"],
  [{ type: "select_speaker", bot_name: "Zed" }, "unknown_bot", "Ada, Bo, Cy"],
  [{ type: "add_bot", bot: bot("ana") }, "name_taken", "ana"],
  [{ type: "add_bot", bot: bot("ALL") }, "invalid_request", "reserved"],
  [{ type: "add_bot", bot: bot("Di", { provider: "anthropic" }) }, "invalid_roster", "ANTHROPIC_API_KEY"],
  [{ type: "update_bot", bot_name: "Ada", changes: { name: "Eve" } }, "invalid_request", "name"],
  [{ type: "set_limits", limits: { min_turns: 99 } }, "invalid_request", "max_turns"],
])("bad command %# gets $1, and changes nothing", async (command, code, words) => {
  const { ana } = await openTable({ topic: undefined });
  expect(await ana.send(command)).toMatchObject({
    type: "error",
    code,
    message: expect.stringContaining(words),
  });
  expect(await ana.say("Still here")).toMatchObject({ type: "ack", seq: 2 });
});

test("text that is no JSON gets an error, and a command with no id an ack", async () => {
  const { ana } = await openTable({ topic: undefined });
  for (const text of ["hello", "null", '{"type":"say","text":"Hi","as":"Ben"}']) ana.socket.send(text);
  expect(await ana.until({ type: "ack" })).toEqual({ type: "ack", seq: 2 });
  expect(ana.all({ type: "error" }).map((error) => error.code)).toEqual(["invalid_json", "invalid_request"]);
  expect(ana.all({ type: "message" })).toMatchObject([{ speaker: "Ben", actor: "Ana" }]);
});

test("presence lists each person once and counts watchers, who cannot speak", async () => {
  const { ana, join } = await openTable();
  const [ben, watcher] = [await join("Ben"), await join(), await join("Ana")];
  await ana.until((frame) => frame.people?.join() === "Ana,Ben" && frame.watchers === 1);
  expect(await watcher.say("Hi")).toMatchObject({ code: "forbidden" });
  ben.socket.close();
  await watcher.until((frame) => frame.people?.join() === "Ana" && frame.watchers === 1);
});

test("heartbeats come as ping frames, and a client that answers none is dropped", async () => {
  const { server, path, ana } = await openTable({}, { env: { ROUNDTABLE_HEARTBEAT_SECONDS: "0.2" } });
  const gone = await connect(`${server.url}${path}/ws?name=Ben`, { autoPong: false });
  expect(await gone.closed).toBe(1006);
  await ana.until({ type: "ping" }, 6);
});

test.each([
  ["nosuch", {}, "not_found", 4404],
  [null, { name: "ada" }, "name_taken", 4409],
  [null, { name: "Host" }, "invalid_request", 4400],
  [null, { name: "x".repeat(65) }, "invalid_request", 4400],
  [null, { after: "-1" }, "invalid_request", 4400],
])("a connection to %s with %j is refused as %s", async (other, query, code, closeCode) => {
  const { server, id } = await openTable();
  const client = await server.join(other ?? id, query);
  expect(await client.closed).toBe(closeCode);
  expect(client.frames).toMatchObject([{ type: "error", code }]);
});

test("a foreign Origin or Host is refused, on a socket and on a route", async () => {
  const { server, path } = await openTable();
  const status = (headers) =>
    new Promise((resolve) =>
      get(`${server.url}/health`, { headers }, (response) => resolve(response.resume().statusCode)),
    );
  const { port } = new URL(server.url);
  const foreign = [
    { origin: "https://evil.example" },
    { origin: "null" },
    { origin: "http://localhost:1" },
    { host: `evil.example:${port}` },
    { host: `127.0.0.1.evil.example:${port}`, origin: `http://127.0.0.1.evil.example:${port}` },
  ];
  for (const headers of foreign) {
    expect(await status(headers)).toBe(403);
    await expect(connect(`${server.url}${path}/ws`, { headers })).rejects.toThrow("403");
  }
  for (const headers of [
    {},
    { origin: server.url },
    { origin: `http://localhost:${port}` },
    { host: `localhost:${port}` },
  ]) {
    expect(await status(headers)).toBe(200);
  }
});

test.each([
  [{ roster: "nosuch" }, 404, "no such roster"],
  [{ roster: "../package" }, 404, "no such roster"],
  [{ roster: { bots: ["bots/ada.yaml"] } }, 400, "file"],
  [{ roster: { bots: [{ name: "Ada", sytem_prompt: "x" }] } }, 400, "did you mean `system_prompt`"],
  [{ roster: { bots: BOTS, provider: "gemini" } }, 400, "GEMINI_API_KEY"],
  [{ roster: { bots: BOTS }, topic: "x".repeat(2 ** 20) }, 400, "32000 characters"],
  [{ roster: { bots: [{ name: "Ada", system_prompt: "x".repeat(2 ** 20) }] } }, 413, "1 MiB"],
  [{ topic: "Hi" }, 400, "roster"],
])("bad new session %# gets $1", async (body, status, words) => {
  const answer = await (await openServer()).api("POST", "/v1/sessions", body);
  expect(answer).toMatchObject({ status, body: { error: { message: expect.stringContaining(words) } } });
});

test("pieces that come together go out merged, and a reply's first piece goes out alone", async () => {
  const pieces = Array.from({ length: 200 }, (_, index) => ` w${index}`);
  const raw = pieces
    .map((content) => `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`)
    .join("");
  const { ana } = await openTable({ topic: undefined }, { replies: [stream({ raw })] });
  await ana.say("@Ada");
  const { message_id, text } = await ana.until({ type: "complete" });
  const tokens = ana.all({ type: "token" });
  expect([tokens[0].text, ana.streamed(message_id), text]).toEqual(["w0", text, pieces.join("").trim()]);
  expect(tokens.length).toBeLessThan(10);
});
