import { expect, test } from "vitest";
import { caller, modelsWith, PROMPT, picks } from "./harness.js";

const mock = () => caller(modelsWith({ mock: true }).get({}));
const promptOf = (lines) => ({ ...PROMPT, turns: [{ role: "user", content: lines.join("\n") }] });

async function replyTo(lines) {
  const { reply, seen } = mock();
  await reply({ prompt: promptOf(lines) });
  return seen.text;
}

test("a mock reply is labelled, streamed, free and the same for the same prompt", async () => {
  const { reply, seen } = mock();
  const pieces = [];
  expect(await reply({ onText: (piece) => pieces.push(piece) })).toBe("ok");
  expect(seen.text).toMatch(/^\[mock\] [A-Z].*\.$/);
  expect(pieces.length).toBeGreaterThan(5);
  expect(seen.usage).toMatchObject([{ cost_usd: 0, output_tokens: pieces.length }]);
  expect(await replyTo(["Host: Hi"])).toBe(seen.text);
});

test("rule 9: no two of 50 mock replies share half their word pairs", async () => {
  const replies = await Promise.all(Array.from({ length: 50 }, (_, n) => replyTo([`Host: ${n}`])));
  const pairs = replies.map((text) =>
    text
      .split(" ")
      .map((word, at, words) => `${words[at - 1]} ${word}`)
      .slice(1),
  );
  const shares = pairs.flatMap((one, at) =>
    pairs.slice(at + 1).map((other) => one.filter((pair) => other.includes(pair)).length / one.length),
  );
  expect(Math.max(...shares)).toBeLessThan(0.5);
});

test("a mock reply stops at max_tokens, and at an abort", async () => {
  expect(await mock().reply({ maxTokens: 2 })).toBe("truncated");

  const { reply, seen } = mock();
  const stop = new AbortController();
  await expect(reply({ signal: stop.signal, onText: () => stop.abort("cancelled") })).rejects.toBe(
    "cancelled",
  );
  expect(seen).toMatchObject({ text: "[mock]", usage: [{ output_tokens: 1 }] });
});

const HOLD = { name: "hold", arguments: {} };
const END = { name: "end_session", arguments: {} };
const ROUND = ["Ada: a", "Bo: b\n> Ana: not a speaker", "Cy: c"];
const TWO_ROUNDS = ["# Transcript", "Host: Hi", ...ROUND, ...ROUND];

test.each([
  [
    "picks the likeliest bot at first",
    ["Host: Hi", ...ROUND],
    [picks("Bo"), picks("Ada"), HOLD, END],
    picks("Bo"),
  ],
  ["ends after two rounds", TWO_ROUNDS, [picks("Ada"), HOLD, END], { name: "end_session" }],
  ["holds where it may not end", TWO_ROUNDS, [picks("Ada"), HOLD], { name: "hold" }],
  ["goes on where it may do neither", TWO_ROUNDS, [picks("Ada")], picks("Ada")],
  ["answers a person", [...TWO_ROUNDS, "Ana: And?"], [picks("Ada"), HOLD, END], picks("Ada")],
  ["holds where no bot may speak", ["Host: Hi"], [HOLD, END], { name: "hold" }],
])("the mock orchestrator %s", async (_, lines, allowed, expected) => {
  expect(await mock().choose({ prompt: promptOf(lines), allowed })).toMatchObject([expected]);
});
