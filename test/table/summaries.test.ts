import { expect, test } from "vitest";
import { select } from "../support/fake-provider.js";
import { openTable } from "../support/table.js";

const WINDOW = { "roundtable.yaml": { models: { "fake-model": { context_window: 3000 } } } };
const ROSTER = { topic: "The topic is tea.", goal: "Pick a blend.", limits: { max_turns: 60 } };

/** Bots that take turns and say about 100 tokens each time. */
function talkative(options = {}) {
  let turn = 0;
  let summaries = 0;
  return {
    decide: () => select(["Ada", "Bo", "Cy"][turn % 3]),
    reply: () => ({ pieces: [`Remark ${++turn}. ${"more words ".repeat(35)}`] }),
    summary: () => `Digest ${++summaries}.`,
    contextChars: 12_000,
    ...options,
  };
}

const summarising = (fake) => fake.requests.filter(({ kind }) => kind === "summary");

test("rule 20: near a known window the older part is summarised in rare steps, and prompts keep their prefix between", async () => {
  const { ana, fake } = await openTable(ROSTER, talkative({ files: WINDOW }));
  await ana.ended();
  const summaries = ana.all({ type: "summary" });
  expect(summaries.length).toBeGreaterThan(1);
  expect(summaries.length).toBeLessThan(6);
  expect(Math.max(...fake.requests.map(({ text }) => text.length))).toBeLessThan(12_000);
  expect(ana.all({ type: "complete", status: "ok" })).toHaveLength(60);

  const last = fake.asked().at(-1).text;
  for (const part of ["The topic is tea.", "Pick a blend.", summaries.at(-1).text, "Remark 60."])
    expect(last).toContain(part);
  expect(last).not.toContain("Remark 5.");
  const stable = fake.asked().map(({ text }) => text.slice(0, text.lastIndexOf("\n\n## Your ")));
  expect(stable.filter((text, index) => index > 0 && !text.startsWith(stable[index - 1]))).toHaveLength(
    summaries.length,
  );

  const read = summarising(fake)
    .map(({ text }) => text)
    .join("");
  for (let remark = 1; remark <= 60; remark++) expect(read + last).toContain(`Remark ${remark}.`);
  expect(summarising(fake).at(-1).text).toContain(`Digest ${summarising(fake).length - 1}.`);
});

test.each(["orchestrated", "round_robin"])(
  "rule 20: in %s order an overflow leads to a summary, not to a failure",
  async (turn_order) => {
    const { ana, fake } = await openTable({ ...ROSTER, goal: undefined, turn_order }, talkative());
    await ana.ended();
    expect(ana.all({ type: "complete", status: "ok" })).toHaveLength(60);
    expect(ana.all({ type: "session_update" })).toEqual([]);
    expect(ana.all({ type: "summary" }).length).toBeGreaterThan(0);
    expect(
      fake.requests.filter(({ text }) => text.length > 12_000),
      "the window is learnt from the first",
    ).toHaveLength(1);
  },
);

test("rule 20: a backlog many windows long, with a message longer than one, is summarised in parts", async () => {
  const { ana, fake } = await openTable(
    { ...ROSTER, topic: undefined, limits: { max_turns: 1 } },
    talkative({ files: WINDOW }),
  );
  await ana.send({ type: "pause" });
  for (let count = 0; count < 60; count++) await ana.say(`Note ${count}. ${"filler ".repeat(80)}`);
  await ana.say(`${"long ".repeat(6000)}the very end`);
  await ana.send({ type: "resume" });
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
  expect(summarising(fake).at(-1).text).toContain("the very end");
  expect(fake.asked()[0].text).toContain("Note 0.");
  expect(ana.all({ type: "summary" })).toMatchObject([
    { usage: { input_tokens: 15 * summarising(fake).length } },
  ]);
});

test("rule 11: no summary reads a whisper, and its bot still remembers it", async () => {
  const { ana, fake } = await openTable({ ...ROSTER, topic: undefined }, talkative({ files: WINDOW }));
  await ana.say("swordfish", { to: ["Ada"] });
  await ana.until({ type: "complete" });
  await ana.say("The topic is tea.");
  await ana.ended();
  expect(ana.all({ type: "summary" }).length).toBeGreaterThan(0);
  expect(JSON.stringify(fake.requests.filter(({ speaker }) => speaker !== "Ada"))).not.toMatch(
    /swordfish|Remark 1\./,
  );
  expect(fake.prompted().findLast(({ speaker }) => speaker === "Ada").text).toContain("swordfish");
});

test("rule 17: a rewind drops the summaries over the messages that it drops", async () => {
  const { ana, fake } = await openTable(ROSTER, talkative({ files: WINDOW }));
  await ana.ended();
  await ana.send({ type: "rewind", message_id: ana.all({ type: "complete" })[2].message_id });
  const before = fake.requests.length;
  await ana.say("@Ada again");
  await ana.until({ type: "complete" }, 61);
  expect(fake.requests[before].text).toContain("Remark 2.");
  expect(fake.requests[before].text).not.toMatch(/Digest|Remark 3\./);
});

test("rule 16: a prompt that no summary can make fit pauses the session", async () => {
  const { ana } = await openTable({}, { contextChars: 200 });
  expect(await ana.until({ status: "paused" })).toMatchObject({ error: { code: "context_overflow" } });
});

test("rule 20: personas that fill much of the window do not bring a summary on every turn", async () => {
  const bots = ["Ada", "Bo", "Cy"].map((name) => ({ name, system_prompt: "Be wise. ".repeat(280) }));
  const files = { "roundtable.yaml": { models: { "fake-model": { context_window: 4096 } } } };
  const { ana } = await openTable(
    { ...ROSTER, bots, limits: { max_turns: 30 } },
    talkative({ files, contextChars: 16_384 }),
  );
  await ana.ended();
  expect(ana.all({ type: "summary" }).length).toBeLessThan(5);
  expect(ana.all({ type: "complete", status: "ok" })).toHaveLength(30);
});
