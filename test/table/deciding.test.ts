import { expect, test } from "vitest";
import { call, end, gate, hold, prose, STALL, select, stream, thinking } from "../support/fake-provider.js";
import { after, BOTS, bot, eventually, openTable } from "../support/table.js";

const decided = (client) =>
  client.all({ type: "decision" }).map((d) => `${d.bot_name ?? d.action} by ${d.by}`);

test("rule 1: each turn is one fresh call that offers exactly the three tools, forced", async () => {
  const { ana, fake } = await openTable({}, { decisions: [select("Bo"), select("Ada")] });
  await ana.held();
  expect(decided(ana)).toEqual(["Bo by orchestrator", "Ada by orchestrator", "hold by orchestrator"]);
  expect(fake.asked()).toHaveLength(3);
  for (const { body } of fake.asked()) {
    expect(body.tool_choice).toBe("required");
    expect(body.tools.map((tool) => tool.function.name)).toEqual(["select_speaker", "hold", "end_session"]);
    expect(body.messages.map((message) => message.role)).toEqual(["system", "user"]);
  }
});

test("rule 1: the first valid call counts, and text or reasoning beside it is never shown", async () => {
  const calls = [
    ...call("dance").calls,
    ...select("Nobody").calls,
    ...select("Cy").calls,
    ...select("Ada").calls,
  ];
  const { ana } = await openTable(
    {},
    { decisions: [{ pieces: [thinking("Ada or Bo, hmm"), "Psst, Ada."], calls }] },
  );
  await ana.held();
  expect(ana.speakers()).toEqual(["Cy"]);
  expect(JSON.stringify(ana.frames)).not.toMatch(/Psst|hmm/);
});

test("rule 2: the orchestrator's system prompt has the roster, the goal and the order to call a tool", async () => {
  const { ana, fake } = await openTable({
    goal: "Pick a price.",
    orchestrator: { instructions: "Be fair." },
  });
  await ana.held();
  for (const part of [
    "Ada",
    "Bo's job",
    "Secret of Cy.",
    "Pick a price.",
    "Be fair.",
    "Always answer with a tool call",
  ]) {
    expect(fake.asked()[0].system).toContain(part);
  }
});

test.each([
  [" ada park\n", "Ada Park"],
  ["@ADA", "Ada Park"],
  ['"Zoe".', "Zoë"],
  ["**Zoë** (critic)", "Zoë"],
  ["Zoë's job", "Zoë"],
  ["小林", "小林"],
])("rule 3: %j plainly means %s, with no retry", async (given, name) => {
  const bots = [bot("小王"), bot("小林"), bot("Ada Park"), bot("Zoë")];
  const { ana, fake } = await openTable({ bots }, { decisions: [select(given)] });
  await ana.held();
  expect(decided(ana)[0]).toBe(`${name} by orchestrator`);
  expect(fake.asked()).toHaveLength(2);
});

test.each([
  ["a word that is no bot", select("FINISHED"), '"FINISHED" is not a bot'],
  ["two bots", select("Ada or Bo"), "is not a bot"],
  ["no name", call("select_speaker"), "needs a bot_name"],
  ["an unknown tool", call("dance"), 'no tool called "dance"'],
  ["prose", prose("I think Ada should speak."), "no tool call"],
  ["an ending before min_turns", end("Done."), "too early"],
])("rule 3: %s gets one retry that says what was wrong", async (_, answer, complaint) => {
  const { ana, fake } = await openTable({ goal: "Agree." }, { decisions: [answer, select("Cy")] });
  await ana.held();
  expect(fake.asked()[1].text).toContain(complaint);
  expect(decided(ana)).toEqual(["Cy by orchestrator", "hold by orchestrator"]);
  expect(JSON.stringify(ana.frames)).not.toContain("I think");
});

test("rule 3: after two invalid answers the bot silent longest speaks, never the one that just spoke", async () => {
  const { ana } = await openTable({ limits: { max_turns: 4 } }, { decide: () => select("Ada") });
  await ana.ended();
  expect(decided(ana)).toEqual([
    "Ada by orchestrator",
    "Bo by fallback",
    "Ada by orchestrator",
    "Cy by fallback",
  ]);
});

test("rule 3: the fallback prefers the bot last addressed to one that was talked about", async () => {
  const replies = ["Bo is wrong. What do you say, Cy?"];
  const { ana } = await openTable({ limits: { max_turns: 2 } }, { decide: () => select("Ada"), replies });
  await ana.ended();
  expect(decided(ana)[1]).toBe("Cy by fallback");
});

test("rule 3: muted and removed bots are invalid picks", async () => {
  const { ana, fake } = await openTable({ topic: undefined }, { decisions: [select("Ada"), select("Bo")] });
  await ana.send({ type: "update_bot", bot_name: "ada", changes: { muted: true } });
  await ana.send({ type: "remove_bot", bot_name: "Bo" });
  await ana.say("Hello");
  await ana.held();
  expect(fake.asked()[1].text).toContain("Ada is muted");
  expect(decided(ana)[0]).toBe("Cy by fallback");
});

test("rule 3: the only bot able to speak may follow itself", async () => {
  const { ana } = await openTable({ bots: [bot("Ada")] }, { decisions: [select("Ada"), select("Ada")] });
  await ana.held();
  expect(decided(ana).slice(0, 2)).toEqual(["Ada by orchestrator", "Ada by orchestrator"]);
});

test("rule 3: a bot may speak again once a person has spoken", async () => {
  const { ana, fake } = await openTable({}, { decisions: [select("Ada")] });
  await ana.held();
  fake.decisions.push(select("Ada"));
  await ana.say("Go on");
  await ana.held(2);
  expect(decided(ana)[2]).toBe("Ada by orchestrator");
});

test("rule 3: with every bot muted a message is stored, the hold is visible, and no model is called", async () => {
  const { ana, fake } = await openTable({ topic: undefined });
  for (const { name } of BOTS)
    await ana.send({ type: "update_bot", bot_name: name, changes: { muted: true } });
  expect(await ana.say("@Ada anyone?")).toMatchObject({ type: "ack", seq: 5 });
  expect(await ana.held()).toMatchObject({ by: "rule", reason: "No bot is able to speak." });
  expect(fake.requests).toEqual([]);
});

test("rule 3: a bot with talkativeness 0 is never the fallback, but answers a mention", async () => {
  const bots = [bot("Ada"), bot("Bo", { talkativeness: 0 })];
  const { ana } = await openTable({ bots }, { decisions: [select("Ada"), select("Ada"), select("Ada")] });
  await ana.held();
  await ana.say("@Bo?");
  await ana.held(2);
  expect(decided(ana).slice(0, 3)).toEqual(["Ada by orchestrator", "hold by fallback", "Bo by mention"]);
});

test.each([
  ["refuses", { required: 400 }],
  ["ignores", { required: "ignore" }],
])("rule 4: the session goes on when a provider %s forced calls", async (_, quirks) => {
  const { ana, fake } = await openTable(
    { limits: { max_turns: 3 } },
    { ...quirks, decide: () => select("Ada") },
  );
  await ana.ended();
  expect(decided(ana)[0]).toBe("Ada by orchestrator");
  expect(fake.asked().at(-1).body.tool_choice).not.toBe("required");
});

test("rule 5: a goal ends the session with the orchestrator's reason, and no text does", async () => {
  const script = {
    decisions: [select("Ada"), select("Bo"), end("They agreed on 5.")],
    replies: ["DONE", "end_session"],
  };
  const { ana } = await openTable({ goal: "say DONE when agreed" }, script);
  expect(await ana.ended()).toMatchObject({ cause: "goal", reason: "They agreed on 5." });
  expect(ana.speakers()).toEqual(["Ada", "Bo"]);
});

test("rule 5: end_session counts as hold until a goal is set live", async () => {
  const { ana, fake } = await openTable(
    {},
    { decisions: [select("Ada"), end("Enough."), end("Said hello.")] },
  );
  await ana.held();
  expect(ana.all({ type: "session_end" })).toEqual([]);
  await ana.send({ type: "set_goal", goal: "Say hello." });
  expect(await ana.ended()).toMatchObject({ cause: "goal", reason: "Said hello." });
  expect(fake.asked().at(-1).system).toContain("Say hello.");
});

test("rule 5: a goal reached on the last allowed turn is recognised", async () => {
  const { ana } = await openTable(
    { goal: "Greet.", limits: { max_turns: 1 } },
    { decisions: [select("Ada"), end("Greeted.")] },
  );
  expect(await ana.ended()).toMatchObject({ cause: "goal", reason: "Greeted." });
});

test("rule 5: round robin checks the goal once a round, and honours only an ending", async () => {
  const roster = { turn_order: "round_robin", goal: "Agree." };
  const { ana, fake } = await openTable(roster, { decisions: [hold(), select("Cy"), end("Agreed.")] });
  const ending = await ana.ended();
  expect(ana.speakers().join(" ")).toBe("Ada Bo Cy Ada Bo Cy Ada Bo Cy");
  expect(fake.asked()).toHaveLength(3);
  expect(ending).toMatchObject({ cause: "goal", usage: { input_tokens: 9 * 15 + 3 * 8 } });
});

test("rule 5: random order follows talkativeness, never repeats and calls no orchestrator", async () => {
  const bots = [bot("Ada"), bot("Bo"), bot("Cy", { talkativeness: 1 }), bot("Di", { talkativeness: 0 })];
  const { ana, fake } = await openTable({ turn_order: "random", bots, limits: { max_turns: 80 } });
  await ana.ended();
  expect(new Set(ana.speakers())).toEqual(new Set(["Ada", "Bo", "Cy"]));
  expect(ana.speakers().join(" ")).not.toMatch(/\b(\w+) \1\b/);
  expect(fake.asked()).toEqual([]);
});

test("rule 5: in manual order a bot speaks only when called on", async () => {
  const { ana, fake } = await openTable({ turn_order: "manual" });
  await ana.held();
  await ana.send({ type: "select_speaker", bot_name: "cy" });
  await ana.held(2);
  expect(decided(ana)).toEqual(["hold by turn_order", "Cy by host", "hold by turn_order"]);
  expect(fake.requests).toHaveLength(1);
});

test.each([
  ["@小林はどう思う", ["小林"]],
  ["＠иван и @ZOË?", ["Иван", "Zoë"]],
  ["@Zoë, is Иван right?", ["Zoë"]],
  ["@Dr. Ada Park then @Zoe", ["Dr. Ada Park", "Zoë"]],
  ["@ada's turn", ["Dr. Ada Park"]],
  ["@all one idea each", ["Zoë", "Иван", "小林", "Dr. Ada Park"]],
  ["Zoë said so; mail ana@ada.org or `@Zoë`, @Adam, @allison", []],
])("rule 6: %j hands the floor to %j with no call", async (text, names) => {
  const bots = [bot("Zoë"), bot("Иван"), bot("小林"), bot("Dr. Ada Park")];
  const { ana, fake } = await openTable({ bots, topic: undefined, limits: { max_streak: 9 } });
  await ana.say(text);
  await ana.held();
  expect(decided(ana)).toEqual([...names.map((name) => `${name} by mention`), "hold by orchestrator"]);
  expect(fake.asked()).toHaveLength(1);
});

test("rule 6: after @all every bot speaks before a hold or an ending", async () => {
  const roster = { topic: "@all one idea each", goal: "Ideas.", limits: { max_streak: 1 } };
  const { ana } = await openTable(roster, { decide: () => end("Enough.") });
  await ana.until((frame) => frame.type === "session_end");
  expect(ana.speakers()).toEqual(["Ada", "Bo", "Cy"]);
});

test("rule 7: after a hold no model is called until a person acts", async () => {
  const { ana, fake, join } = await openTable({}, { decisions: [hold("Waiting for Ana.")] });
  await ana.held();
  const ben = await join("Ben");
  await ben.send({ type: "set_instructions", instructions: "Be brief." });
  await ana.until((frame) => frame.people?.length === 2);
  expect(ben.frames[0].session).toMatchObject({ status: "holding", reason: "Waiting for Ana." });
  expect(fake.requests).toHaveLength(1);
  await ben.say("Here");
  await ana.held(2);
  expect(fake.requests).toHaveLength(2);
});

test("rule 7: max_streak holds the table until a person speaks", async () => {
  const { ana } = await openTable({ turn_order: "round_robin", limits: { max_streak: 2 } });
  expect(await ana.held()).toMatchObject({ by: "rule" });
  await ana.say("More");
  await ana.held(2);
  expect(ana.speakers()).toEqual(["Ada", "Bo", "Cy", "Ada"]);
});

test.each([
  [{ type: "say", text: "Wait, news!" }, "Wait, news!"],
  [{ type: "set_goal", goal: "A new goal." }, "A new goal."],
  [{ type: "add_bot", bot: bot("Di") }, "Secret of Di."],
])("rule 8: %j drops the decision under way, whose cost still counts", async (command, news) => {
  const { ana, fake } = await openTable({}, { decisions: [stream(thinking("Well"), STALL), select("Bo")] });
  await eventually(() => fake.asked().length).toBe(1);
  await ana.send(command);
  await ana.held();
  await eventually(() => fake.asked()[0].disconnected).toBe(true);
  expect(fake.asked()[1].text).toContain(news);
  expect(ana.speakers()).toEqual(["Bo"]);
  expect(ana.all({ type: "spend" })).toMatchObject([
    { purpose: "dropped_decision", usage: { estimated: true } },
  ]);
});

test.each([
  ["a pick stands", select("Bo"), "Bo by orchestrator"],
  ["a hold does not swallow the unread message", hold(), "Cy by orchestrator"],
])("rule 8: messages drop at most two decisions in a row, and then %s", async (_, answer, first) => {
  const third = gate();
  const decisions = [stream(STALL), stream(STALL), after(third, answer), select("Cy")];
  const { ana, fake } = await openTable({}, { decisions });
  for (const count of [1, 2, 3]) {
    await eventually(() => fake.asked().length).toBe(count);
    await ana.say(`Message ${count}`);
  }
  third.open();
  await ana.until({ type: "complete" });
  expect(decided(ana)[0]).toBe(first);
  expect(fake.prompted()[0].text).toContain("Message 3");
});

test.each([
  ["thank each other", (n) => (n % 2 ? "Thanks!" : "You are welcome!"), 4],
  ["repeat themselves", (n) => (n % 2 ? "We should really ship the cache on Friday." : "还是不行"), 7],
])("rule 9: bots that only %s are put on hold, with the reason", async (_, line, turns) => {
  let n = 0;
  const { ana } = await openTable({ turn_order: "round_robin" }, { reply: () => line(++n) });
  expect(await ana.held()).toMatchObject({ by: "rule", reason: "The bots are repeating themselves." });
  expect(ana.speakers()).toHaveLength(turns);
});

test("rule 9: bots that each cast the same vote are not repeating themselves", async () => {
  const bots = [..."ABCDEF"].map((name) => ({ name, system_prompt: "Vote." }));
  const roster = { bots, turn_order: "round_robin", limits: { max_turns: 6 } };
  const { ana } = await openTable(roster, { reply: () => "I vote to approve." });
  expect(await ana.ended()).toMatchObject({ cause: "max_turns" });
});

test.each([
  ["going in circles", { topic: "@all", bots: [..."ABCD"].map((name) => ({ name, system_prompt: "x" })) }],
  ["max_streak", { topic: "@all", limits: { max_streak: 3 } }],
])("rule 5: the goal is checked before a hold for %s", async (_, roster) => {
  const table = { ...roster, goal: "Say goodbye." };
  const reached = await openTable(table, { reply: () => "Bye!", decide: () => end("Said.") });
  expect(await reached.ana.ended()).toMatchObject({ cause: "goal" });
  const open = await openTable(table, { reply: () => "Bye!" });
  expect(await open.ana.held()).toMatchObject({ by: "rule" });
  expect(open.fake.asked()).toHaveLength(1);
});

test("rule 9: haggling in the same words over different figures is not repeating", async () => {
  let price = 100;
  const reply = () =>
    `Thanks, but the most that I can possibly offer you for it today is ${price--} dollars.`;
  const { ana } = await openTable({ turn_order: "round_robin", limits: { max_turns: 12 } }, { reply });
  expect(await ana.ended()).toMatchObject({ cause: "max_turns" });
});
