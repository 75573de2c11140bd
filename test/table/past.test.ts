import { expect, test } from "vitest";
import { STALL, select, stream } from "../support/fake-provider.js";
import { openTable } from "../support/table.js";

/** Host, Ada, Bo and Cy have spoken, and the table holds. */
async function afterOneRound(roster = {}) {
  const table = await openTable(roster, {
    decisions: ["Ada", "Bo", "Cy"].map(select),
    replies: ["One.", "Two.", "Three."],
  });
  await table.ana.until((frame) => frame.action === "hold" || frame.type === "session_end");
  const read = async (path = table.path) => (await table.server.api("GET", path)).body;
  const texts = async (path) => (await read(path)).messages.map(({ text }) => text);
  const idOf = (text) => table.ana.all({ type: "complete", text })[0].message_id;
  return { ...table, read, texts, idOf };
}

test("rule 17: a rewind is an event that drops messages and undoes no spending, goal or roster change", async () => {
  const { ana, fake, server, path, read, texts, idOf } = await afterOneRound();
  await ana.send({ type: "remove_bot", bot_name: "Cy" });
  await ana.send({ type: "set_goal", goal: "Count." });
  await ana.held(2);
  const [before, log] = [await read(), ana.events()];

  expect(await server.api("DELETE", `${path}/messages/${idOf("Two.")}?name=Ana`)).toMatchObject({
    status: 200,
  });
  expect(await ana.until({ type: "rewind" })).toMatchObject({ message_id: idOf("Two."), actor: "Ana" });
  expect(await texts()).toEqual(["Begin.", "One."]);
  expect(await read()).toMatchObject({
    status: "holding",
    goal: "Count.",
    usage: before.usage,
    bots: before.bots,
  });
  expect((await read(`${path}/events`)).events.slice(0, -1)).toEqual(log);

  await ana.say("@Bo again");
  await ana.held(3);
  for (const { text } of fake.requests.slice(-2)) expect(text).not.toMatch(/Two\.|Three\./);
  expect(await ana.send({ type: "rewind", message_id: idOf("Three.") })).toMatchObject({ code: "not_found" });
});

test("rule 14: a rewind in mid-reply closes the turn first, and one after the end reopens the session", async () => {
  const { ana, fake, read, texts, idOf } = await afterOneRound({ limits: { max_turns: 3 } });
  await ana.send({ type: "rewind", message_id: idOf("Three.") });
  expect(await read()).toMatchObject({ status: "holding" });
  fake.replies.push(stream("So far", STALL));
  await ana.say("@Ada");
  await ana.until({ type: "token", text: "So far" });
  await ana.send({ type: "rewind", message_id: ana.events()[1].message_id });
  expect(ana.events().slice(-2)).toMatchObject([{ status: "interrupted" }, { type: "rewind" }]);
  expect([await texts(), (await read()).status]).toEqual([[], "holding"]);
});

test("regenerate has the same bot write the last reply again, from the same history", async () => {
  const { ana, fake, texts } = await afterOneRound();
  fake.replies.push("Drei.");
  await ana.send({ type: "regenerate" });
  await ana.held(2);
  expect(await texts()).toEqual(["Begin.", "One.", "Two.", "Drei."]);
  expect(fake.prompted()[3].body.messages).toEqual(fake.prompted()[2].body.messages);
});

test("regenerate never drops what a person has said since", async () => {
  const { ana, texts } = await afterOneRound();
  await ana.say("Keep this.");
  expect(await ana.send({ type: "regenerate" })).toMatchObject({ code: "cannot_regenerate" });
  expect((await texts()).at(-1)).toBe("Keep this.");
});

test("a changed system prompt reaches the bot and the orchestrator from the next turn", async () => {
  const { ana, fake, server, path } = await afterOneRound();
  expect(await server.api("PATCH", `${path}/bots/ada`, { system_prompt: "Be a pirate." })).toMatchObject({
    status: 200,
  });
  await ana.say("@Ada");
  await ana.held(2);
  for (const { system } of fake.requests.slice(-2))
    expect([/pirate/.test(system), /Secret of Ada/.test(system)]).toEqual([true, false]);
});

test("a fork is a paused session with the history through one message, that goes its own way", async () => {
  const { ana, fake, server, id, path, read, texts, idOf } = await afterOneRound({
    limits: { max_turns: 3 },
  });
  await ana.send({ type: "remove_bot", bot_name: "Bo" });
  await ana.send({ type: "update_bot", bot_name: "Ada", changes: { muted: true } });
  const { status, body } = await server.api("POST", `${path}/fork`, { message_id: idOf("Two.") });
  const fork = `/v1/sessions/${body.id}`;
  expect(status).toBe(201);
  expect(await read(fork)).toMatchObject({
    status: "paused",
    usage: { input_tokens: 0 },
    bots: [{ name: "Ada", muted: true }, { name: "Cy" }],
  });
  expect(await texts(fork)).toEqual(["Begin.", "One.", "Two."]);

  const there = await server.join(body.id, { name: "Ana" });
  fake.decisions.push(select("Cy"), select("Cy"));
  fake.replies.push("Elsewhere.", "And on.");
  await there.send({ type: "resume" });
  await there.held();
  expect(there.events()[0].forked_from).toEqual({ session_id: id, message_id: idOf("Two.") });
  expect(await texts(fork)).toEqual(["Begin.", "One.", "Two.", "Elsewhere.", "And on."]);
  expect(fake.prompted().at(-1).text).toContain("Bo: Two.");
  expect(await texts()).toEqual(["Begin.", "One.", "Two.", "Three."]);
  expect((await server.join(body.id, { name: "Bo" })).frames[0].code).toBe("name_taken");
  expect((await server.api("POST", `${path}/fork`, { message_id: "none" })).status).toBe(404);
});

test.each([
  ["round_robin", "Begin.", "Bo", ["Cy"]],
  ["manual", "@all", "Host", ["Ada", "Bo", "Cy"]],
  ["manual", "@all", "Ada", ["Bo", "Cy"]],
])("a fork in %s order of %j, after %s, goes on with %j", async (turn_order, topic, through, next) => {
  const { ana, server, path } = await openTable({ turn_order, topic, limits: { max_turns: 3 } });
  await ana.ended();
  const { message_id } = ana.events().find(({ speaker }) => speaker === through);
  const { body } = await server.api("POST", `${path}/fork`, { message_id });
  const there = await server.join(body.id, { name: "Ana", after: "now" });
  await there.send({ type: "resume" });
  await there.until({ type: "complete" }, next.length);
  expect(there.speakers().slice(0, next.length)).toEqual(next);
});
