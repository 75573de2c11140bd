import { expect, test } from "vitest";
import { launch, scratch, serve } from "../support/cli.js";
import { call, STALL, stream, thinking } from "../support/fake-provider.js";
import { bot, clientOf, eventually, provider } from "../support/table.js";
import { payments } from "../support/tool-server.js";

const ROSTER = { topic: "@Ada pay", bots: [bot("Ada", { tools: ["pay"] })] };
const pay = (to) => ({ ...call("pay", { to }), pieces: [thinking("Hm."), "Paying."] });

async function killable(entry, replies, roster = ROSTER, options = {}) {
  const { hits, files } = await payments(entry);
  const fake = await provider({ demandReplay: "reasoning_content", ...options });
  fake.replies.push(...replies);
  const place = { cwd: scratch(files), env: { ...fake.env, ROUNDTABLE_DATA_DIR: scratch() } };
  const first = await serve([], place);
  const id = await clientOf(first.url).create(roster);
  const restart = async () => {
    await first.stop("SIGKILL");
    return clientOf((await serve([], place)).url).join(id, { name: "Ana" });
  };
  return { hits, fake, restart, before: await clientOf(first.url).join(id, { name: "Ana" }) };
}

test("a kill while a call awaits approval: the wait, the text and the provider's fields survive", async () => {
  const { hits, before, restart } = await killable({}, [pay("Bo"), "Done."]);
  const { call_id, message_id } = await before.until({ type: "tool_call" });
  const ana = await restart();
  expect(ana.frames[0].session.awaiting_approval).toMatchObject([{ call_id }]);
  await ana.send({ type: "approve", call_id, allow: true });
  expect(await ana.until({ type: "complete" })).toMatchObject({
    message_id,
    status: "ok",
    text: "Paying.\n\nDone.",
    usage: { input_tokens: 30 },
  });
  expect([ana.streamed(message_id), hits.length]).toEqual(["Paying.\n\nDone.", 1]);
});

test("a kill while a call runs: the bot is told, and its next call waits for a host", async () => {
  const { hits, fake, restart } = await killable({ approval: "auto" }, [pay("hang"), pay("hang")]);
  await eventually(() => hits.length).toBe(1);
  const ana = await restart();
  const { call_id } = await ana.until({ type: "tool_call", needs_approval: true });
  expect(fake.prompted()[1].body.messages.at(-1).content).toContain("may or may not have taken effect");
  await ana.send({ type: "approve", call_id, allow: false });
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
  expect(hits).toHaveLength(1);
});

test("a kill after a call: the reply goes on from its result", async () => {
  const { hits, fake, restart } = await killable({ approval: "auto" }, [pay("Bo"), stream(STALL), "Done."]);
  await eventually(() => fake.prompted().length).toBe(2);
  const ana = await restart();
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok", text: "Paying.\n\nDone." });
  expect(hits).toHaveLength(1);
});

test("a kill while the outcome is written: the next process writes it", async () => {
  const answers = [stream(STALL), "{}"];
  const roster = { ...ROSTER, outcome: { type: "object" }, limits: { max_turns: 1 } };
  const { restart } = await killable({}, [], roster, { outcome: () => answers.shift() });
  await eventually(() => answers.length).toBe(1);
  expect(await (await restart()).ended()).toMatchObject({ cause: "max_turns", outcome: {} });
});

test.each([
  ["/approve\n", "Result: Paid Bo.", 1],
  ["/deny\n", "A host denied", 0],
  ["", "nobody is there", 0],
])("in the terminal, typing %j leads to %j", async (typed, shown, runs) => {
  const { hits, files } = await payments();
  const fake = await provider();
  fake.replies.push(pay("Bo"), "Done.");
  const run = launch(["run", "r.yaml", "--max-turns", "1"], {
    cwd: scratch({ ...files, "r.yaml": ROSTER }),
    env: fake.env,
  });
  await run.printed(/Ada asks to call pay {"to":"Bo"}/);
  run.child.stdin.end(typed);
  const { code, stdout } = await run.exited;
  expect(stdout).toMatch(new RegExp(`Ada: Paying.\n# Ada asks[^]*${shown}.*\nAda: Done.\n`));
  expect([code, hits.length]).toEqual([0, runs]);
});
