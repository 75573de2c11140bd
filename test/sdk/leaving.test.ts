import { describe, expect, test } from "vitest";
import { ask, query } from "../../src/sdk/index.js";
import { call, ENDLESS, stream } from "../support/fake-provider.js";
import { slowToolServer } from "../support/slow-tool-server.js";
import { bot, eventually } from "../support/table.js";
import { payments } from "../support/tool-server.js";
import { inProcess, onServer, PLACES, recordOf, roster } from "./support.js";

const withTool = (name) => ({ bots: [bot("Ada", { tools: [name] })] });

describe.each(PLACES)("%s", (_, open) => {
  test("an abort does not wait for approve, and the call is asked about again on continuing", async () => {
    const { hits, files } = await payments();
    const { fake, where } = await open({}, files);
    fake.replies.push(call("pay", { to: "Bo" }), "Done.");
    const stop = new AbortController();
    const approve = () => new Promise(() => stop.abort());
    const options = { ...where, roster: withTool("pay"), topic: "@Ada", approve, signal: stop.signal };
    const { code, sessionId } = await ask(options).catch((thrown) => thrown);
    expect([code, (await recordOf(where, sessionId)).status, hits]).toEqual(["aborted", "paused", []]);
    const { reply } = await ask({ ...where, sessionId, approve: () => true });
    expect([reply.text, hits.length]).toEqual(["Done.", 1]);
  });
});

test("one signal pauses several queries that share a data folder", async () => {
  const { where } = await inProcess({ reply: () => stream("Well", ENDLESS) });
  const stop = new AbortController();
  const speaking = new Set();
  const run = async (index) => {
    for await (const { type } of query({ ...where, roster, topic: "@Ada", signal: stop.signal }))
      if (type === "token" && speaking.add(index).size === 3) stop.abort();
  };
  const errors = await Promise.all([0, 1, 2].map((index) => run(index).catch((thrown) => thrown)));
  for (const { sessionId } of errors)
    expect(await recordOf(where, sessionId)).toMatchObject({ status: "paused", reason: "Paused by Host." });
});

test("an abort does not wait for an MCP server to start", async () => {
  const { url, asked } = await slowToolServer();
  const { fake, where } = await inProcess();
  const stop = new AbortController();
  void asked.then(() => stop.abort());
  const options = { ...where, roster: withTool("slow"), topic: "@Ada", mcpServers: { slow: { url } } };
  await expect(ask({ ...options, signal: stop.signal })).rejects.toMatchObject({ code: "aborted" });
  expect(fake.requests).toEqual([]);
});

test("a session that a server starts after the abort is paused all the same", async () => {
  const { files, asked, wake } = await slowToolServer();
  const { where } = await onServer({ reply: () => stream("Well", ENDLESS) }, files);
  const stop = new AbortController();
  void asked.then(() => stop.abort());
  const options = { ...where, roster: withTool("slow"), topic: "@Ada", signal: stop.signal };
  await expect(ask(options)).rejects.toMatchObject({ code: "aborted" });
  wake();
  const headers = { authorization: `Bearer ${where.token}` };
  const list = async () => (await (await fetch(`${where.url}/v1/sessions`, { headers })).json()).sessions;
  await eventually(list).toMatchObject([{ status: "paused" }]);
});
