import { describe, expect, test } from "vitest";
import { ROOT } from "../support/cli.js";
import { call, gate, hold, httpError, select, thinking } from "../support/fake-provider.js";
import { after, bot, clientOf, eventually, openTable } from "../support/table.js";
import { payments } from "../support/tool-server.js";

const pay = (to, ...pieces) => ({ ...call("pay", { to }), pieces });
const ROSTER = { topic: undefined, bots: [bot("Ada", { tools: ["pay"] }), bot("Bo")] };
const results = (request) =>
  request.body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

async function table(entry, replies, options = {}, roster = {}) {
  const { hits, files } = await payments(entry);
  Object.assign(files["roundtable.yaml"], options.settings);
  const opened = await openTable({ ...ROSTER, ...roster }, { files, replies, ...options });
  await opened.ana.say("@Ada go");
  return { ...opened, hits };
}

test("a bot calls a real MCP server's tool and answers from the result, in one turn", async () => {
  const everything = {
    command: process.execPath,
    args: [`${ROOT}/node_modules/.bin/mcp-server-everything`],
    approval: "auto",
  };
  const { ana, fake, server } = await openTable(
    { topic: "@Ada @Bo", bots: [bot("Ada", { tools: ["all"] }), bot("Bo")] },
    {
      files: { "roundtable.yaml": { mcp_servers: { all: everything } } },
      replies: [{ ...call("all__echo", { message: "marmot" }), pieces: ["One moment."] }, "It came back."],
    },
  );
  await ana.held();
  const turn = ana.events().filter(({ type }) => /tool|complete/.test(type));
  expect(turn.slice(0, 4)).toMatchObject([
    { type: "tool_call", name: "all.echo", arguments: { message: "marmot" }, status: "pending" },
    { type: "tool_call", call_id: turn[0].call_id, status: "executing" },
    { type: "tool_result", call_id: turn[0].call_id, status: "complete", content: "Echo: marmot" },
    { type: "complete", text: "One moment.\n\nIt came back.", status: "ok", usage: { input_tokens: 30 } },
  ]);
  expect(ana.streamed(turn[3].message_id)).toBe(turn[3].text);
  const [, second, bo] = fake.prompted();
  expect(results(second)).toEqual(["Echo: marmot"]);
  expect([bo.body.tools, bo.text.includes("marmot"), fake.asked()[0].text.includes("marmot")]).toEqual([
    undefined,
    false,
    false,
  ]);
  for (const [method, path] of [
    ["GET", "/v1/tools"],
    ["POST", "/v1/tools/refresh"],
  ])
    expect((await server.api(method, path)).body.tools.map(({ name }) => name)).toContain("all.echo");
});

describe("approval", () => {
  test.each([
    [true, ["Paid Bo."], 1],
    [false, [expect.stringContaining("denied")], 0],
  ])("a call waits for a host, who says %s once", async (allow, told, runs) => {
    const { ana, fake, hits, server, path } = await table({}, [pay("Bo")]);
    const { call_id } = await ana.until({ type: "tool_call", needs_approval: true });
    expect((await server.api("GET", path)).body.awaiting_approval).toEqual([
      { call_id, name: "pay", arguments: { to: "Bo" } },
    ]);
    expect(hits).toEqual([]);
    await ana.send({ type: "approve", call_id, allow });
    expect(await ana.send({ type: "approve", call_id, allow: true })).toMatchObject({ code: "not_found" });
    await ana.held();
    expect(ana.all({ type: "approval" })).toMatchObject([{ call_id, allow, actor: "Ana" }]);
    expect([results(fake.prompted()[1]), hits.length]).toEqual([told, runs]);
  });

  test("a guest sees that a tool is called, and neither arguments, results nor what resuming needs", async () => {
    const { ana, server, id, path } = await table({}, [pay("Secret", thinking("Secret thought"))]);
    const { call_id } = await ana.until({ type: "tool_call" });
    const { token } = (await server.api("POST", `${path}/invites`, { role: "speaker" })).body;
    const guest = await clientOf(server.url, token).join(id, { name: "Lee" });
    expect(await guest.send({ type: "approve", call_id, allow: true })).toMatchObject({ code: "forbidden" });
    await ana.send({ type: "approve", call_id, allow: true });
    await guest.held();
    expect(guest.all({ call_id })).toHaveLength(4);
    expect(JSON.stringify(guest.frames)).not.toContain("Secret");
    expect(JSON.stringify([ana.events(), (await server.api("GET", `${path}/events`)).body])).not.toMatch(
      /resume|thought/,
    );
  });

  test("a call in a whisper that no host is party to is denied, and stays in the whisper", async () => {
    const { files, hits } = await payments();
    const { ana, server, id, path } = await openTable(ROSTER, { files, replies: [pay("Bo")] });
    const { token } = (await server.api("POST", `${path}/invites`, { role: "speaker" })).body;
    const lee = await clientOf(server.url, token).join(id, { name: "Lee" });
    await lee.say("Pay Bo", { to: "Ada" });
    await lee.until({ type: "complete" });
    expect([lee.all({ type: "approval", allow: false }).length, hits, ana.events().length]).toEqual([
      1,
      [],
      1,
    ]);
  });

  test.each([{ type: "cancel" }, { type: "end" }, { type: "remove_bot", bot_name: "Ada" }])(
    "%j closes a waiting call and its turn",
    async (command) => {
      const { ana, hits } = await table({}, [pay("Bo", "Paying.")]);
      await ana.until({ type: "tool_call" });
      await ana.send(command);
      expect(ana.all({ type: "tool_result" })).toMatchObject([{ status: "error" }]);
      expect(ana.all({ type: "complete" })).toMatchObject([
        { status: "interrupted", text: "Paying.", usage: { input_tokens: 15 } },
      ]);
      expect(hits).toEqual([]);
    },
  );

  test("a pause keeps the wait", async () => {
    const { ana, hits } = await table({}, [pay("Bo")]);
    const { call_id } = await ana.until({ type: "tool_call" });
    await ana.send({ type: "pause" });
    await ana.send({ type: "approve", call_id, allow: true });
    await ana.say("Still there?");
    expect(hits).toEqual([]);
    await ana.send({ type: "resume" });
    expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
    expect(hits).toHaveLength(1);
  });
});

test("a slow call raises a warning, and cancel reaches it", async () => {
  const { ana, hits } = await table({ approval: "auto" }, [pay("hang")], {
    env: { ROUNDTABLE_TOOL_WARNING_SECONDS: "0.05" },
  });
  await ana.until({ type: "warning", code: "tool_slow" });
  await eventually(() => hits.length).toBe(1);
  await ana.send({ type: "cancel" });
  await eventually(() => hits[0].left).toBe(true);
  expect(ana.all({ type: "tool_result" })).toMatchObject([{ status: "error", uncertain: true }]);
  expect(ana.all({ type: "complete" })).toMatchObject([{ status: "interrupted" }]);
});

test("a bot that only ever calls tools is stopped after eight rounds", async () => {
  const { ana, fake, hits } = await table({ approval: "auto" }, [], { reply: () => pay("Bo", "Again.") });
  await ana.until({ type: "complete" });
  expect([hits.length, fake.prompted()[8].body.tool_choice]).toEqual([8, "none"]);
});

test("a tool that is not granted, and arguments that do not fit, go back to the bot as failures", async () => {
  const calls = [
    { name: "web_fetch", arguments: {} },
    { name: "pay", arguments: "{broken" },
  ];
  const { ana, fake, hits } = await table({ approval: "auto" }, [{ calls }]);
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
  expect(results(fake.prompted()[1])).toEqual([
    expect.stringContaining("no tool called"),
    expect.stringMatching(/not a JSON object/),
  ]);
  expect(hits).toEqual([]);
});

test("a huge result is cut to the model's window", async () => {
  const settings = { models: { "fake-model": { context_window: 2000 } } };
  const { ana, fake } = await table({ approval: "auto" }, [pay("big")], { settings, contextChars: 8000 });
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
  expect(results(fake.prompted()[1])[0]).toMatch(/^(word ){300,400}\n\[\d+ more characters were cut/);
});

test.each([
  ["signature", { toolDeltas: "signature" }],
  ["reasoning_content", { pieces: [thinking("Hm.")] }],
  [
    "reasoning_details",
    { pieces: [{ delta: { reasoning_details: [{ type: "reasoning.encrypted", data: "x" }] } }] },
  ],
])("a provider gets its %s back", async (demandReplay, script) => {
  const { ana } = await table({ approval: "auto" }, [{ ...pay("Bo"), ...script }], { demandReplay });
  expect(await ana.until({ type: "complete" })).toMatchObject({ status: "ok" });
});

test.each([
  ["Ada", 1],
  ["Bo", 0],
])("rule 22: a guess that wants a tool runs it only once chosen (%s is)", async (chosen, runs) => {
  const { hits, files } = await payments({ approval: "auto" });
  const decided = gate();
  const { ana, fake } = await openTable(
    { ...ROSTER, speculate: true },
    { files, decisions: [after(decided, select(chosen)), hold()], replies: [pay("Bo")] },
  );
  await ana.say("Ada, pay Bo.");
  await eventually(() => fake.prompted().length).toBe(1);
  expect(hits).toEqual([]);
  decided.open();
  await ana.held();
  expect(hits).toHaveLength(runs);
});

test("only the operator grants tools, and only ones that exist", async () => {
  const { files } = await payments();
  const { server, id, path } = await openTable(ROSTER, { files });
  const { token } = (await server.api("POST", `${path}/invites`, { role: "host" })).body;
  const guest = await clientOf(server.url, token).join(id, { name: "Lee" });
  expect(await guest.send({ type: "update_bot", bot_name: "Bo", changes: { tools: ["pay"] } })).toMatchObject(
    { code: "forbidden" },
  );
  expect(await guest.send({ type: "add_bot", bot: bot("Di", { knowledge: ["x"] }) })).toMatchObject({
    code: "forbidden",
  });
  await expect(server.create({ bots: [bot("Di", { tools: ["pai"] })] })).rejects.toThrow(
    /invalid_roster.*Di.*pai/,
  );
  await expect(server.create({ bots: [bot("Di", { knowledge: ["lore"] })] })).rejects.toThrow(
    /invalid_roster.*Di.*lore/,
  );
});

test("only the bot with a collection is shown its passages, and its reply's citation is recorded", async () => {
  const files = {
    "roundtable.yaml": { knowledge: { handbook: ["docs"] } },
    "docs/refunds.md": "Refunds are paid within 19 days.",
    "docs/parking.md": "Bicycles go behind the shed.",
  };
  const { ana, fake } = await openTable(
    {
      topic: "@Ada @Bo how quickly are refunds paid?",
      bots: [bot("Ada", { knowledge: ["handbook"] }), bot("Bo")],
    },
    {
      files,
      env: { ROUNDTABLE_EMBEDDER: "none", ROUNDTABLE_RERANKER: "none" },
      reply: ({ text }) => `See ${/\[.*refunds.md\]/.exec(text)}.`,
    },
  );
  await ana.held();
  expect(fake.prompted().map(({ text }) => text.includes("19 days"))).toEqual([true, false]);
  expect(ana.all({ type: "complete" }).map(({ citations }) => citations)).toEqual([
    [{ source: expect.stringMatching(/refunds.md$/), cited: true }],
    undefined,
  ]);
});

test("after a reply broke off, its bot is reminded of its calls, and the next waits for a host", async () => {
  const { ana, fake, hits } = await table({ approval: "auto" }, [pay("Bo"), httpError(400), pay("Bo")]);
  await ana.until({ type: "complete", status: "failed" });
  await ana.say("@Ada well?");
  await ana.until({ type: "tool_call", needs_approval: true });
  expect([hits.length, fake.prompted()[2].text]).toEqual([1, expect.stringContaining('> pay {"to":"Bo"}')]);
});

test("after a timeout, the calls queued behind it are dropped and a retry waits for a host", async () => {
  const both = { calls: [...pay("hang").calls, ...pay("Bo").calls] };
  const { ana, hits } = await table({ approval: "auto", timeout_seconds: 0.5 }, [both, pay("Cy")]);
  await ana.until({ type: "tool_call", needs_approval: true });
  expect(ana.all({ type: "tool_result" })).toMatchObject([
    { uncertain: true },
    { content: expect.stringContaining("not made") },
  ]);
  expect(hits.filter(({ to }) => to !== "hang")).toEqual([]);
});
