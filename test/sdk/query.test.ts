import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import {
  Aborted,
  ask,
  createEngine,
  query,
  Refusal,
  SessionFailed,
  tool,
  Unreachable,
} from "../../src/sdk/index.js";
import { ROOT, scratch, serve } from "../support/cli.js";
import { call, ENDLESS, end, hold, httpError, STALL, select, stream } from "../support/fake-provider.js";
import { bot, eventually, provider } from "../support/table.js";
import { payments } from "../support/tool-server.js";
import { all, inProcess, listen, onServer, PLACES, recordOf, roster } from "./support.js";

describe.each(PLACES)("%s", (_, open) => {
  test("a query yields the frames of a whole session, with its options in force", async () => {
    const { fake, where } = await open();
    fake.decisions.push(select("Bo"), end("Nine."));
    fake.replies.push("Nine\u2028dollars.");
    const frames = await all(
      query({
        ...where,
        roster,
        topic: "Price?",
        goal: "Agree.",
        model: "other-model",
        maxTurns: 7,
        instructions: "Be curt.",
        attachments: [{ name: "costs.txt", text: "Marmot." }],
      }),
    );
    const events = frames.filter(({ seq }) => seq);
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(events[0].roster.limits.max_turns).toBe(7);
    expect(events.at(-1)).toMatchObject({ type: "session_end", cause: "goal" });
    expect(events.find(({ type }) => type === "complete").text).toBe("Nine\u2028dollars.");
    expect(fake.prompted()[0].body.model).toBe("other-model");
    expect(fake.prompted()[0].text).toMatch(/(?=.*Be curt)(?=.*Marmot)/s);
  });

  test("it finishes at a hold, and goes on from a hold and from an ending", async () => {
    const { fake, where } = await open({ reply: ({ text }) => `To ${/.*Host: @Ada (\w+)/s.exec(text)[1]}.` });
    fake.decisions.push(hold("Your turn."), end("Done."));
    const first = await ask({ ...where, roster, topic: "@Ada one", goal: "Agree." });
    expect(first).toMatchObject({
      status: "holding",
      reason: "Your turn.",
      reply: { speaker: "Ada", text: "To one." },
    });
    const { sessionId } = first;
    const frames = await all(query({ ...where, sessionId, text: "@Ada two" }));
    expect(frames.filter(({ type }) => type === "complete").map(({ text }) => text)).toEqual(["To two."]);
    expect(frames.findLast(({ seq }) => seq).type).toBe("session_end");
    expect((await ask({ ...where, sessionId, text: "@Ada three" })).reply.text).toBe("To three.");
  });

  test("a new goal does not set a bot off before the text that comes with it", async () => {
    const { where } = await open();
    const table = { ...roster, turn_order: "round_robin", limits: { max_streak: 1 } };
    const { sessionId } = await ask({ ...where, roster: table, topic: "One." });
    const frames = await all(query({ ...where, sessionId, goal: "Agree.", text: "Two." }));
    const talk = frames.filter(({ type }) => type === "message" || type === "turn_start");
    expect(talk.map(({ speaker }) => speaker)).toEqual(["Host", "Bo"]);
  });

  test.each([
    ["holding", []],
    ["paused", ["pause"]],
    ["ended", ["end"]],
  ])("a session that is %s hears the text first, and maxTurns counts from there", async (_, commands) => {
    const { fake, where } = await open();
    const table = { ...roster, turn_order: "round_robin", limits: { max_streak: 3 } };
    const { sessionId } = await ask({ ...where, roster: table, topic: "One." });
    const engine = await createEngine(where);
    for (const type of commands) await (await engine.open(sessionId)).send({ type });
    await engine.close();
    const frames = await all(query({ ...where, sessionId, text: "Two.", maxTurns: 2 }));
    const talk = frames.filter(({ type }) => ["message", "turn_start", "session_end"].includes(type));
    expect(talk.map(({ speaker, cause }) => speaker ?? cause)).toEqual(["Host", "Ada", "Bo", "max_turns"]);
    expect(fake.prompted()).toHaveLength(5);
  });

  test("an engine refuses unknown options, and everything once it is closed", async () => {
    const { where } = await open();
    const engine = await createEngine(where);
    const session = await engine.start({ roster });
    const codes = (...calls) => Promise.all(calls.map((one) => one.catch(({ code }) => code)));
    expect(
      await codes(
        createEngine({ ...where, mcp_servers: {} }),
        engine.start({ roster, max_turns: 1 }),
        session.frames({ until_rest: true }).next(),
        session.send({ type: "pause" }, { as: "Ana" }),
      ),
    ).toEqual(Array(4).fill("invalid_request"));
    await engine.close();
    expect(await codes(session.record(), engine.open(session.id))).toEqual(Array(2).fill("shutting_down"));
  });

  test("an outcome is parsed by its schema, and one that fails a refinement is an error", async () => {
    const { where } = await open({ outcome: () => '{"price": 9}' });
    const run = (price) => ask({ ...where, roster, topic: "@Ada", outcome: z.object({ price }) });
    expect(await run(z.number().transform(String))).toMatchObject({ cause: "idle", outcome: { price: "9" } });
    expect(await run(z.number().refine((price) => price > 10, "too low"))).toMatchObject({
      outcome: undefined,
      outcomeError: "price: too low",
    });
  });

  test.each(["break", "abort", "throw"])(
    "%s in mid-reply hangs up on the provider and pauses",
    async (how) => {
      const { fake, where } = await open();
      fake.replies.push(stream("Well", ENDLESS));
      const stop = new AbortController();
      let id = "";
      const loop = async () => {
        for await (const frame of query({ ...where, roster, topic: "@Ada", signal: stop.signal })) {
          id ||= frame.session.id;
          if (frame.type !== "token") continue;
          if (how === "break") break;
          if (how === "throw") throw new RangeError("Mine.");
          stop.abort();
        }
      };
      const error = await loop().catch((thrown) => thrown);
      expect(error?.constructor).toBe({ abort: Aborted, throw: RangeError }[how]);
      await eventually(() => fake.prompted()[0].disconnected).toBe(true);
      const { status, messages } = await recordOf(where, id);
      expect([status, messages.at(-1).status]).toEqual(["paused", "interrupted"]);
    },
  );

  test("a failure throws with its code, and the session can be continued", async () => {
    const { fake, where } = await open();
    fake.decisions.push(httpError(402), select("Cy"));
    const error = await ask({ ...where, roster, topic: "Go." }).catch((thrown) => thrown);
    expect([error instanceof SessionFailed, error.code]).toEqual([true, "provider_quota"]);
    expect((await ask({ ...where, sessionId: error.sessionId })).reply.speaker).toBe("Cy");
  });

  test.each([
    [undefined, 0],
    [({ arguments: { to } }) => to === "Bo", 1],
  ])("a call that needs approval is put to %s", async (approve, runs) => {
    const { hits, files } = await payments();
    const { fake, where } = await open({}, files);
    fake.replies.push(call("pay", { to: "Bo" }), "Done.");
    const result = await ask({
      ...where,
      roster: { bots: [bot("Ada", { tools: ["pay"] })] },
      topic: "@Ada",
      approve,
    });
    expect([result.reply.text, hits.length]).toEqual(["Done.", runs]);
  });

  test("a roster may be a file's path, with bot files beside it", async () => {
    const { where } = await open();
    const folder = scratch({ "r.yaml": { bots: ["a.yaml"], topic: "@Ada {{x}}" }, "a.yaml": bot("Ada") });
    expect((await ask({ ...where, roster: `${folder}/r.yaml`, vars: { x: 1 } })).reply.speaker).toBe("Ada");
  });

  test.each([
    [{ roster: { bots: [{ name: "Ada", sytem_prompt: "x" }] } }, "invalid_roster", "system_prompt"],
    [{ roster: "nosuch" }, "not_found", "no such roster"],
    [{ roster: "nosuch.yaml" }, "invalid_roster", "nosuch.yaml"],
    [{ roster, attachments: [{ name: "a", text: "" }] }, "invalid_request", "empty"],
    [{ roster, outcome: { type: "object" } }, "invalid_request", "Zod"],
    [{ roster, text: "Hi" }, "invalid_request", "sessionId"],
    [{ sessionId: "../x" }, "not_found", "no such session"],
    [{ sessionId: "x", topic: "Hi" }, "invalid_request", "topic"],
    [{}, "invalid_request", "roster"],
    [{ roster, max_turns: 1 }, "invalid_request", "max_turns"],
    [{ roster, maxTurns: "3" }, "invalid_request", "maxTurns"],
    [{ roster, unattended: "no" }, "invalid_request", "unattended"],
    [{ roster, signal: {} }, "invalid_request", "AbortSignal"],
    [{ roster, logger: {} }, "invalid_request", "logger.warn"],
    [{ roster, env: { ROUNDTABLE_MOCK: true } }, "invalid_request", "env.ROUNDTABLE_MOCK"],
    [{ sessionId: "x", goal: "Changed.", text: "" }, "invalid_request", "text"],
    [{ sessionId: "x", outcome: { type: "object" } }, "invalid_request", "Zod"],
  ])("%j is refused", async (options, code, words) => {
    const { where } = await open();
    const error = await ask({ ...where, ...options }).catch((thrown) => thrown);
    expect([error instanceof Refusal, error.code, error.message]).toEqual([
      true,
      code,
      expect.stringContaining(words),
    ]);
  });

  test("a handle sits under a name, hears its whispers and gives commands", async () => {
    const { where } = await open();
    const engine = await createEngine(where);
    onTestFinished(engine.close);
    const session = await engine.start({ roster });
    await session.send({ type: "say", text: "Psst", to: "Bo" }, { name: "Ana" });
    const heard = async (name) =>
      (await all(session.frames({ name, untilRest: true }))).filter(({ type }) => type === "complete");
    expect(await heard("Ana")).toMatchObject([{ speaker: "Bo", to: ["Ana"] }]);
    expect(await heard("Ben")).toEqual([]);
    await expect(session.send({ type: "say", text: "" })).rejects.toMatchObject({ code: "invalid_request" });
  });
});

test("a function is a tool: its arguments are checked, and its error goes to the bot", async () => {
  const { fake, where } = await inProcess();
  const half = tool({
    name: "half",
    description: "Halves.",
    parameters: z.object({ n: z.number().refine((n) => n % 2 === 0, "is odd") }),
    run: ({ n }) => ({ half: n / 2 }),
  });
  fake.replies.push(call("half", { n: 3 }), call("half", { n: 4 }), "Two.");
  const bots = [bot("Ada", { tools: ["half"] })];
  const frames = await all(query({ ...where, roster: { bots }, topic: "@Ada", tools: [half] }));
  expect(frames.filter(({ type }) => type === "tool_result")).toMatchObject([
    { status: "error", content: expect.stringContaining("is odd") },
    { status: "complete", content: '{"half":2}' },
  ]);
});

test("a turn order of one's own picks speakers and holds, with no orchestrator", async () => {
  const { fake, where } = await inProcess();
  const turnOrder = async ({ bots, messages }) => bots.at(-messages.length)?.name ?? null;
  const frames = await all(query({ ...where, roster, topic: "Go.", turnOrder }));
  const decisions = frames.filter(({ type }) => type === "decision");
  expect(decisions.map(({ bot_name, action }) => bot_name ?? action)).toEqual(["Cy", "Bo", "Ada", "hold"]);
  expect(fake.asked()).toEqual([]);
});

test("a turn order that never answers does not hold up an abort", async () => {
  const { where } = await inProcess();
  const stop = new AbortController();
  const turnOrder = () => new Promise(() => setTimeout(() => stop.abort()));
  await expect(ask({ ...where, roster, topic: "Go.", turnOrder, signal: stop.signal })).rejects.toThrow(
    Aborted,
  );
});

test("the logger hears of a retry, and never the key", async () => {
  const { fake, where } = await inProcess();
  fake.replies.push(httpError(500, { error: { message: where.env.OPENAI_API_KEY } }, { "retry-after": "0" }));
  const lines = [];
  const keep = (line) => lines.push(line);
  await ask({
    ...where,
    roster,
    topic: "@Ada",
    logger: { debug: keep, info: keep, warn: keep, error: keep },
  });
  expect(lines.join()).toMatch(/retr/i);
  expect(lines.join()).not.toContain(where.env.OPENAI_API_KEY);
});

test("a secret in mcpServers reaches neither a frame nor the model", async () => {
  const { fake, where } = await inProcess();
  fake.replies.push(call("demo__get-env", {}), "Done.");
  const env = { API_KEY: "hunter2-key", DB: "postgres://app:hunter2-pw@db/app", MODE: "in-plain-sight" };
  const args = [`${ROOT}/node_modules/.bin/mcp-server-everything`];
  const frames = await all(
    query({
      ...where,
      roster: { bots: [bot("Ada", { tools: ["demo.get-env"] })] },
      topic: "@Ada",
      mcpServers: { demo: { command: process.execPath, args, env, approval: "auto" } },
    }),
  );
  const told = JSON.stringify([frames, fake.prompted().map(({ body }) => body)]);
  expect([told.includes("in-plain-sight"), told.includes("hunter2")]).toEqual([true, false]);
});

test("env may be the process's own, and the logger its console", async () => {
  const { where } = await onServer();
  await expect(createEngine({ ...where, logger: console, env: process.env })).rejects.toThrow(
    "env cannot go",
  );
});

test("a query outlives a server that is killed in mid-reply", async () => {
  const fake = await provider();
  fake.replies.push(stream("Well, let me think about that. ", STALL));
  fake.decisions.push(select("Bo"));
  const env = { ...fake.env, ROUNDTABLE_DATA_DIR: scratch() };
  const first = await serve([], { env });
  const seqs = [];
  let restarted = null;
  for await (const frame of query({ url: first.url, roster, topic: "@Ada" })) {
    if (frame.seq) seqs.push(frame.seq);
    if (frame.type === "token" && frame.text)
      restarted ??= first.stop("SIGKILL").then(() => serve(["--port", new URL(first.url).port], { env }));
  }
  const { last_seq, status } = (await (await fetch(`${(await restarted).url}/v1/sessions`)).json())
    .sessions[0];
  expect([status, seqs]).toEqual(["holding", Array.from({ length: last_seq }, (_, index) => index + 1)]);
});

test("a server that is not there, a wrong token and an option that it cannot take each have their error", async () => {
  const deaf = await listen(({ socket }) => socket.destroy());
  await expect(ask({ url: deaf, roster })).rejects.toThrow(Unreachable);
  const site = await listen((_, response) => response.setHeader("content-type", "text/html").end("<p>Hi"));
  await expect(ask({ url: site, roster })).rejects.toThrow(Unreachable);
  const { where } = await onServer();
  await expect(ask({ ...where, token: "wrong", roster })).rejects.toMatchObject({ code: "unauthorized" });
  await expect(ask({ ...where, roster, mcpServers: {} })).rejects.toThrow("mcpServers cannot go with url");
});
