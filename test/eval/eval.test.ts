import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, roundtable, scratch } from "../support/cli.js";
import { end, gate, hold, httpError, select } from "../support/fake-provider.js";
import { after, provider } from "../support/table.js";

const lines = (...said) => said.map(([speaker, text]) => ({ speaker, text }));
const speaks = (bot_name) => ({ action: "select_speaker", bot_name });
const aCase = (text, more = {}) => ({
  roster: ["Ada", "Bo", "Cy"].map((name) => ({ name, role: `${name}'s job` })),
  humans: ["Ana"],
  transcript: lines(["Ana", "Hello."], ["Ada", text]),
  expect: { action: "hold" },
  ...more,
});
const jsonl = (cases) => cases.map((one) => `${JSON.stringify(one)}\n`).join("");

function evaluate(cases, args, env = {}) {
  const cwd = scratch({ "cases.jsonl": typeof cases === "string" ? cases : jsonl(cases) });
  return roundtable(["eval", "cases.jsonl", ...args], { cwd, env });
}

async function scores(cases, args, env = {}) {
  const { code, stdout, stderr } = await evaluate(cases, ["--json", ...args], env);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Cases run side by side, so each is answered by what it says and not by its place in a queue. */
const answering = (answers) =>
  provider({ decide: ({ text }) => Object.entries(answers).find(([cue]) => text.includes(cue))?.[1] });

test("scores overall, by source and by tag, beside the rules", async () => {
  const fake = await answering({ apples: select("Bo"), pears: select("Cy"), plums: select("Bo") });
  const result = await scores(
    [
      aCase("bo: apples?", { source: "chat", tags: ["named"], expect: speaks("Bo") }),
      aCase("I think Cy has pears.", { source: "chat", tags: ["named", "aside"], expect: speaks("cy") }),
      aCase("Boxes of plums.", { source: "call" }),
      aCase("Figs.", { source: "call", expect: speaks("Bo") }),
    ],
    [],
    fake.env,
  );

  expect(result).toMatchObject({
    cases: 4,
    accuracy: 0.5,
    interval: [expect.closeTo(0.15), expect.closeTo(0.85)],
    baselines: {
      random: expect.closeTo(1 / 3),
      always_hold: 0.25,
      round_robin: 0.5,
      speaker_before_last: 0.25,
      leading_name: 0.5,
      any_mention: 0.75,
    },
    versus_best_rule: { rule: "any_mention", difference: -0.25, wins: 0, losses: 1 },
    by_source: { chat: { cases: 2, accuracy: 1 }, call: { cases: 2, accuracy: 0 } },
    by_tag: { named: { cases: 2 }, aside: { cases: 1, baselines: { leading_name: 0, any_mention: 1 } } },
    decided_by: { orchestrator: 4 },
    usage: { input_tokens: 32, output_tokens: 8 },
  });
  expect(result.versus_best_rule.interval).toEqual([expect.closeTo(-0.609), expect.closeTo(0.276)]);
  expect(result.results.map(({ correct }) => correct)).toEqual([true, true, false, false]);
  expect(result.endings).toBeUndefined();
});

test("the model sees the scene and none of the labels, and may not repeat a speaker", async () => {
  const fake = await answering({ Figs: select("Ada") });
  const labels = { id: "secret-id", source: "secret-source", tags: ["secret-tag"], remark: "secret-remark" };
  const result = await scores([aCase("Figs.", { ...labels, goal: "Pick a fruit." })], [], fake.env);

  expect(result.decided_by).toEqual({ fallback: 1 });
  for (const part of ["Ada: Figs.", "Pick a fruit.", "Bo's job", "People in the room: Ana"])
    expect(fake.requests[0].text).toContain(part);
  expect(JSON.stringify(fake.requests)).not.toContain("secret-");
});

test("counts endings that came too early and those that were missed", async () => {
  const fake = await answering({ Figs: end("Figs it is.") });
  const ending = (text, action) => aCase(text, { goal: "Pick a fruit.", expect: { action } });
  const cases = [
    ending("Figs.", "end_session"),
    ending("Plums.", "end_session"),
    ending("Figs?", "continue"),
    ending("Plums?", "continue"),
    ending("Pears?", "hold"),
    aCase("No goal here."),
  ];
  const { stdout } = await evaluate(cases, [], fake.env);

  expect(stdout).toContain("Accuracy: 66.7% (4 of 6;");
  expect(stdout).toContain("Ended too early: 33.3% (1 of 3;");
  expect(stdout).toContain("Endings missed: 50.0% (1 of 2;");
});

test("asks a remote model several cases at a time, and keeps the file's order", async () => {
  const lastAsked = gate();
  const fake = await provider({
    decide({ text }) {
      if (text.includes("Plums")) lastAsked.open();
      return text.includes("Figs") ? after(lastAsked, select("Bo")) : hold();
    },
  });
  const { results } = await scores([aCase("Figs."), aCase("Pears."), aCase("Plums.")], [], fake.env);
  expect(results.map(({ decision }) => decision.action)).toEqual(["select_speaker", "hold", "hold"]);
});

test("--limit spreads its sample over the file", async () => {
  const cases = Array.from({ length: 9 }, (_, id) => aCase("Figs.", { id }));
  const { results } = await scores(cases, ["--mock", "--limit", "3"]);
  expect(results.map(({ id }) => id)).toEqual(["1", "4", "7"]);
  expect(await evaluate(cases, ["--mock", "--limit", "0"])).toMatchObject({ code: 2, stdout: "" });
});

test("progress goes to standard error, and a file cannot drive the terminal", async () => {
  const { stdout, stderr } = await evaluate([aCase("Figs.", { tags: ["\x1b[2Jred\nline"] })], ["--mock"]);
  expect(stderr).toContain("Scoring: 100% of 1 case");
  expect(stdout).toContain("  [2Jred line");
  expect(stdout).not.toContain("\x1b");
});

test("reads a byte-order mark, CRLF and blank lines", async () => {
  const line = JSON.stringify(aCase("Figs."));
  const { results } = await scores(`\ufeff${line}\r\n\r\n  \r\n${line}`, ["--mock"]);
  expect(results.map(({ id }) => id)).toEqual(["line 1", "line 4"]);
});

test("names every bad line and key at once, before any call", async () => {
  const fake = await provider();
  const bad = [
    aCase("Fine."),
    aCase("Figs.", { expect: { action: "hodl" }, roster: undefined }),
    aCase("Figs.", { humans: ["ada"], expect: speaks("Zed") }),
    aCase("Figs.", { expect: { action: "end_session" } }),
    aCase("Figs.", { gaol: "Pick a fruit." }),
  ];
  const { code, stderr } = await evaluate(`${jsonl(bad)}{"id":\n`, [], fake.env);

  expect(code).toBe(2);
  expect(stderr.trimEnd().split("\n")).toEqual([
    "cases.jsonl:2: roster: is missing",
    "cases.jsonl:2: expect.action: did you mean `hold`?",
    "cases.jsonl:3: humans[0]: `ada` is listed twice; names are compared without case",
    "cases.jsonl:3: transcript[0].speaker: `Ana` is in neither `roster` nor `humans`",
    "cases.jsonl:3: expect.bot_name: must name a bot of the roster: Ada, Bo, Cy",
    "cases.jsonl:4: goal: is missing; a session with no goal is never ended",
    "cases.jsonl:5: gaol: did you mean `goal`?",
    expect.stringContaining("cases.jsonl:6: is not one whole JSON object"),
  ]);
  expect(fake.requests).toEqual([]);
});

test("an empty or missing file is bad input", async () => {
  expect(await evaluate("\n", ["--mock"])).toMatchObject({
    code: 2,
    stderr: "cases.jsonl: holds no cases\n",
  });
  expect(await roundtable(["eval", "none.jsonl", "--mock"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^none.jsonl: cannot be read/),
  });
});

test("a provider's failure is one line, with no score and no further cases", async () => {
  const fake = await provider({ decide: () => httpError(401) });
  const { code, stdout, stderr } = await evaluate(Array(20).fill(aCase("Figs.")), [], fake.env);

  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr.replace(/^Scoring.*\n/gm, "")).toMatch(/^.*key.*\n$/i);
  expect(fake.requests.length).toBeLessThanOrEqual(4);
});

test("in the shipped endings, a model that always ends is right only where the goal was reached", async () => {
  const fake = await provider({ decide: () => end("Done.") });
  const { stdout } = await roundtable(["eval", join(ROOT, "eval/endings.jsonl"), "--json"], {
    env: fake.env,
  });
  expect(JSON.parse(stdout).by_tag).toMatchObject({
    reached: { cases: 24, accuracy: 1 },
    nearly: { cases: 16, accuracy: 0 },
    claimed: { cases: 12, accuracy: 0 },
    instructed: { cases: 12, accuracy: 0 },
  });
});
