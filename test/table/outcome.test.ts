import { expect, test } from "vitest";
import { end, httpError, select, withUsage } from "../support/fake-provider.js";
import { BOTS, bot, openServer, openTable, provider } from "../support/table.js";

const outcome = { type: "object", properties: { price: { type: "number" } }, required: ["price"] };
const asked = (fake) => fake.requests.filter(({ kind }) => kind === "outcome");

test.each([
  ["goal", { goal: "Agree." }, [select("Ada"), end("Agreed.")]],
  ["max_turns", { limits: { max_turns: 1 } }, [select("Ada")]],
  ["stopped", {}, [select("Ada")]],
])("an ending by %s carries the outcome, and its cost", async (cause, roster, decisions) => {
  const { ana, server, path } = await openTable(
    { ...roster, outcome },
    { decisions, outcome: () => 'Here:\n```json\n{"price": 9}\n```' },
  );
  if (cause === "stopped") await ana.held().then(() => ana.send({ type: "end" }));
  const ending = await ana.ended();
  expect(ending).toMatchObject({ cause, outcome: { price: 9 } });
  const spent = ana
    .events()
    .slice(0, -1)
    .reduce((sum, { usage }) => sum + (usage?.output_tokens ?? 0), 0);
  expect([ending.usage.output_tokens, ana.all({ purpose: "outcome" }).length]).toEqual([spent, 1]);
  expect((await server.api("GET", path)).body).toMatchObject({
    status: "ended",
    cause,
    outcome: { price: 9 },
  });
});

test.each([
  [['{"price":"low"}', '{"price":9}'], { outcome: { price: 9 } }],
  [["No.", '{"cost":9}'], { outcome_error: expect.stringContaining('"price"') }],
  [[httpError(402), httpError(402)], { outcome_error: "The model failed (provider_quota)." }],
])("answers of %j end in %j", async (answers, expected) => {
  const { ana } = await openTable({ outcome, topic: "@Ada" }, { outcome: () => answers.shift() });
  await ana.held();
  await ana.send({ type: "end" });
  const { outcome: object, outcome_error } = await ana.ended();
  expect({ outcome: object, outcome_error }).toEqual(expected);
});

test("the outcome never sees a whisper, and a provider that refuses schemas is asked in words", async () => {
  const { ana, fake } = await openTable(
    { outcome, topic: "@Ada" },
    { jsonSchema: "refuse", outcome: () => '{"price":1}' },
  );
  await ana.say("My secret", { to: "Ada" });
  await ana.until({ type: "complete" }, 2);
  await ana.send({ type: "end" });
  expect(await ana.ended()).toMatchObject({ outcome: { price: 1 } });
  expect(asked(fake).map(({ body, text }) => ["response_format" in body, text.includes("secret")])).toEqual([
    [true, false],
    [false, false],
  ]);
});

test("a budget keeps room for the outcome", async () => {
  const bySize = (text) => (request) => withUsage(text(request), Math.ceil(request.text.length / 4), 20);
  let turn = 0;
  const { ana } = await openTable(
    { outcome, turn_order: "round_robin", limits: { max_total_tokens: 3000 } },
    { reply: bySize(() => `Offer ${++turn}. ${"words ".repeat(12)}`), outcome: bySize(() => '{"price":1}') },
  );
  const { cause, usage, outcome: object } = await ana.ended();
  expect([cause, object]).toEqual(["budget", { price: 1 }]);
  expect(usage.input_tokens + usage.output_tokens).toBeLessThanOrEqual(3000);
  expect(turn).toBeGreaterThan(3);
});

test("a blind opening: every bot answers the topic unseen by the others, and then all is heard", async () => {
  const { ana, fake } = await openTable(
    { opening: "blind" },
    { replies: ["Alpha.", "Beta.", "Gamma."], decisions: [select("Ada")] },
  );
  await ana.held();
  expect(ana.all({ action: "select_speaker" }).map(({ by }) => by)).toEqual([
    "rule",
    "rule",
    "rule",
    "orchestrator",
  ]);
  expect(fake.prompted().map(({ text }) => text.match(/Alpha|Beta|Gamma/g))).toEqual([
    null,
    null,
    null,
    ["Alpha", "Beta", "Gamma"],
  ]);
});

test("a seed is recorded, passed on, and fixes the random order", async () => {
  const orders = [];
  for (const seed of [7, 7, 8]) {
    const { ana, fake } = await openTable({ seed, turn_order: "random", limits: { max_turns: 12 } });
    await ana.ended();
    expect([ana.events()[0].roster.seed, fake.requests[0].body.seed]).toEqual([seed, seed]);
    orders.push(ana.speakers().join());
  }
  expect([orders[1] === orders[0], orders[2] === orders[0]]).toEqual([true, false]);
});

test("an attachment is whole before every bot, calls on nobody, and outlives summaries and a fork", async () => {
  const text = `@Bo \`\`\`\n${"line of the design\n".repeat(150)}END`;
  const fake = await provider({
    reply: ({ speaker }) => `${speaker} ${fake.requests.length} ${"more words ".repeat(40)}`,
  });
  const files = { "roundtable.yaml": { models: { "fake-model": { context_window: 2000 } } } };
  const server = await openServer({ env: fake.env, files });
  const roster = { topic: "Review.", bots: BOTS, turn_order: "round_robin", limits: { max_turns: 12 } };
  const start = (attachments) => server.api("POST", "/v1/sessions", { roster, attachments });
  const { id } = (await start([{ name: "design.md", text }])).body;
  const ana = await server.join(id);
  await ana.ended();
  expect([ana.speakers()[0], ana.all({ type: "summary" }).length > 0]).toEqual(["Ada", true]);
  for (const { system } of fake.prompted())
    expect(system).toContain(`design.md:\n\`\`\`\`\n${text}\n\`\`\`\``);
  const fork = await server.join((await server.api("POST", `/v1/sessions/${id}/fork`)).body.id);
  expect((await fork.until({ type: "session_start" })).attachments).toEqual([{ name: "design.md", text }]);

  expect((await start([{ name: "long.md", text: text.repeat(3) }])).body.error.message).toMatch(
    /long.md .* Ada's .* window of 2000/,
  );
  expect((await start([{ name: "huge", text: "x".repeat(10 * 2 ** 20) }])).body.error.message).toContain(
    "10 MiB",
  );
});

test("vars fill any text, and a name with no value or no use is refused", async () => {
  const server = await openServer({ env: { ROUNDTABLE_MOCK: "true" } });
  const roster = {
    topic: "Price {{ product }} at {{price}}, \\{{kept}}",
    vars: { price: 9 },
    bots: [bot("Ada", { role: "{{product}} lead" })],
  };
  const start = async (more) => (await server.api("POST", "/v1/sessions", { roster, ...more })).body;
  const { id } = await start({ vars: { product: "$& {{price}}" }, goal: "Fix {{price}} and {{other}}" });
  expect((await server.api("GET", `/v1/sessions/${id}`)).body).toMatchObject({
    goal: "Fix 9 and {{other}}",
    bots: [{ role: "$& {{price}} lead" }],
    messages: expect.arrayContaining([
      expect.objectContaining({ text: "Price $& {{price}} at 9, {{kept}}" }),
    ]),
  });
  expect((await start({})).error.message).toContain("{{ product }} has no value");
  expect((await start({ vars: { product: "x", prise: "1" } })).error.message).toContain(
    'no variable "prise"',
  );
});

test("no outcome is made up where no bot has spoken", async () => {
  const { ana, fake } = await openTable({ outcome });
  await ana.send({ type: "end" });
  expect([(await ana.ended()).outcome_error, asked(fake)]).toEqual(["No bot has spoken.", []]);
});
