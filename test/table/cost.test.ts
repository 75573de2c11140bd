import { expect, test } from "vitest";
import { select } from "../support/fake-provider.js";
import { openTable } from "../support/table.js";

/** A request as the text that a provider's cache compares, less its closing note. */
const cacheable = ({ body }) => {
  const text =
    JSON.stringify(body.tools ?? []) + body.messages.map((m) => `<${m.role}>${m.content}`).join("");
  return text.slice(0, text.lastIndexOf("\n\n## Your "));
};

test("rule 20: each prompt extends its caller's previous one, through mutes, people and repeats", async () => {
  const decisions = "Ada Bo Bo Cy hold Ada Cy Ada hold Bo Ada"
    .split(" ")
    .map((name) => (name === "hold" ? undefined : select(name)));
  const { ana, fake, join } = await openTable(
    { goal: "Agree.", allow_repeat: true, limits: { min_turns: 3 } },
    { decisions },
  );
  await ana.held();
  await ana.send({ type: "update_bot", bot_name: "Bo", changes: { muted: true } });
  await (await join("Ben")).say("Two\nlines");
  await ana.held(2);
  await ana.send({ type: "update_bot", bot_name: "Bo", changes: { muted: false } });
  await ana.held(3);
  expect(ana.speakers()).toHaveLength(9);
  const previous = new Map();
  for (const request of fake.requests) {
    const before = previous.get(request.speaker) ?? "";
    expect(cacheable(request).slice(0, before.length)).toBe(before);
    previous.set(request.speaker, cacheable(request));
  }
});

test("rule 21: three decisions at 10 tokens and three replies at 20 total 90", async () => {
  const { ana } = await openTable(
    { limits: { max_turns: 3 } },
    { decisions: ["Ada", "Bo", "Cy"].map(select) },
  );
  const { usage } = await ana.ended();
  expect(usage).toEqual({ input_tokens: 69, cached_tokens: 0, output_tokens: 21, cost_usd: null });
});

test("rule 21: a retried decision counts both calls", async () => {
  const { ana } = await openTable(
    { limits: { max_turns: 1 } },
    { decisions: [select("Nobody"), select("Ada")] },
  );
  const { usage } = await ana.ended();
  expect(usage.input_tokens + usage.output_tokens).toBe(40);
});
