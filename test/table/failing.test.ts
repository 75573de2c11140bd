import { expect, test } from "vitest";
import { EOF, end, httpError, RESET, STALL, select, stream } from "../support/fake-provider.js";
import { bot, openServer, openTable, provider } from "../support/table.js";

const statuses = (client) =>
  client.all({ type: "complete" }).map((reply) => `${reply.speaker} ${reply.status}`);
const paused = (client) => client.until({ type: "session_update", status: "paused" });

test("rule 14: failed and empty turns count toward max_turns, not toward min_turns", async () => {
  const roster = { goal: "Agree.", limits: { max_turns: 3, min_turns: 1 } };
  const decisions = [select("Ada"), select("Bo"), end("Done."), select("Cy")];
  const { ana } = await openTable(roster, { decisions, replies: [stream("Half", EOF), ""] });
  expect(await ana.ended()).toMatchObject({ cause: "max_turns" });
  expect(statuses(ana)).toEqual(["Ada failed", "Bo empty", "Cy ok"]);
});

test("rule 15: a 503 is retried with the same history, and one reply is stored", async () => {
  const { ana, fake } = await openTable({ topic: "@Ada" }, { replies: [httpError(503), "Here."] });
  await ana.held();
  expect(fake.prompted()[1].body).toEqual(fake.prompted()[0].body);
  expect(statuses(ana)).toEqual(["Ada ok"]);
});

test.each([
  ["ends with no finish reason", EOF],
  ["is reset", RESET],
  ["stalls", STALL],
])("rule 15: a stream that %s is a failure, and the retry is a new turn", async (_, fault) => {
  const files = { "roundtable.yaml": { providers: { openai: { timeout_seconds: 2 } } } };
  const { ana, fake } = await openTable(
    { topic: "@Ada" },
    { files, replies: [stream("Half a thou", fault), "Whole."] },
  );
  await ana.held();
  expect(statuses(ana)).toEqual(["Ada failed", "Ada ok"]);
  expect(fake.prompted()[1].text).not.toContain("Half a thou");
});

test.each([
  ["fails", httpError(400), "failed"],
  ["says nothing", "Ada:", "empty"],
])(
  "rule 16: a bot that %s three times is skipped, visibly, until a person acts",
  async (_, answer, status) => {
    const roster = { turn_order: "round_robin", bots: [bot("Ada"), bot("Bo")], limits: { max_streak: 7 } };
    const { ana } = await openTable(roster, {
      reply: ({ speaker }) => (speaker === "Ada" ? answer : undefined),
    });
    await ana.held();
    expect(statuses(ana).filter((line) => line.startsWith("Ada"))).toEqual(Array(3).fill(`Ada ${status}`));
    expect(statuses(ana).at(-1)).toBe("Bo ok");
    expect(ana.all({ type: "session_update" })).toMatchObject([{ error: { code: "bot_skipped" } }]);
    await ana.say("Try again");
    await ana.until({ type: "turn_start", speaker: "Ada" }, 4);
  },
);

test("rule 16: when every bot fails the session pauses with the cause, and resume goes on", async () => {
  let broken = true;
  const roster = { turn_order: "round_robin", bots: [bot("Ada"), bot("Bo")] };
  const { ana } = await openTable(roster, { reply: () => (broken ? httpError(500) : undefined) });
  expect(await paused(ana)).toMatchObject({ error: { message: expect.stringContaining("500") } });
  expect(statuses(ana)).toHaveLength(6);
  broken = false;
  await ana.send({ type: "resume" });
  await ana.until({ type: "complete", status: "ok" });
});

test("rule 16: a fault that every bot would meet pauses at the first", async () => {
  const { ana } = await openTable(
    { turn_order: "round_robin", bots: [bot("Ada"), bot("Bo", { model: "other" })] },
    { apiKey: "another" },
  );
  expect(await paused(ana)).toMatchObject({ error: { code: "provider_auth" } });
  expect(statuses(ana)).toEqual(["Ada failed"]);
  expect(JSON.stringify(ana.frames)).not.toMatch(/sk-test|cdef/);
});

test("rule 16: when the orchestrator fails the session pauses, and nothing said meanwhile is lost", async () => {
  const { ana, fake, join } = await openTable({}, { decisions: [httpError(402), select("Bo")] });
  const { error } = await paused(ana);
  expect(error.code).toBe("provider_quota");
  expect((await join()).frames[0].session).toMatchObject({ status: "paused", reason: error.message });
  await ana.say("Topped up.");
  await ana.send({ type: "resume" });
  await ana.held();
  expect(fake.prompted()[0].text).toContain("Ana: Topped up.");
});

test("rule 17: after a restart the log is the same, and a removed bot's lines are still its own", async () => {
  const { ana, fake, server, id } = await openTable({ topic: "@Bo" }, { replies: ["Bo was here."] });
  await ana.held();
  await ana.send({ type: "remove_bot", bot_name: "Bo" });
  await server.close();
  const again = await openServer({ env: fake.env, dataDir: server.dataDir });
  const back = await again.join(id, { name: "Ana" });
  await back.until({ type: "presence" });
  expect(back.events()).toEqual(ana.events());
  await back.say("@Ada");
  await back.held(2);
  expect(fake.prompted()[1].text).toContain("Bo: Bo was here.");
  expect((await again.join(id, { name: "bo" })).frames[0]).toMatchObject({ code: "name_taken" });
});

test("rule 18: a second process cannot drive a session that another holds", async () => {
  const { fake, server, id } = await openTable();
  const second = await openServer({ env: fake.env, dataDir: server.dataDir });
  const refused = await second.join(id, { name: "Ben" });
  expect(refused.frames[0]).toMatchObject({ type: "error", code: "session_busy" });
  expect(await refused.closed).toBe(4409);
});

test("each provider gets only its own bots' requests, and its own key", async () => {
  const lab = await provider({ apiKey: "lab-key-123456" });
  const files = { "roundtable.yaml": { providers: { lab: { base_url: lab.url, api_key_env: "LAB_KEY" } } } };
  const bots = [bot("Ada", { model: "big" }), bot("Bo", { provider: "lab", model: "small" })];
  const roster = { topic: "@all", bots, model: "usual", orchestrator: { model: "nano" } };
  const { ana, fake } = await openTable(roster, { files, env: { LAB_KEY: "lab-key-123456" } });
  await ana.held();
  const seen = ({ requests }) => requests.map((r) => [r.speaker, r.body.model, r.headers.authorization]);
  const key = `Bearer ${fake.env.OPENAI_API_KEY}`;
  expect(seen(fake)).toEqual([
    ["Ada", "big", key],
    [undefined, "nano", key],
  ]);
  expect(seen(lab)).toEqual([["Bo", "small", "Bearer lab-key-123456"]]);
});
