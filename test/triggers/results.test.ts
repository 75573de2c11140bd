import OpenAI from "openai";
import { expect, test } from "vitest";
import { httpError } from "../support/fake-provider.js";
import { eventually, provider } from "../support/table.js";
import { ENV, folder, node, post, receiver, WEBHOOK } from "./harness.js";

const reaches = ({ api }, id, status) =>
  eventually(async () => (await api("GET", `/v1/sessions/${id}`)).body.status).toBe(status);

/** A session that has ended, with its result not yet posted. */
async function ended(...answers) {
  const { got, result } = await receiver(...answers);
  const cwd = folder({ hook: { ...WEBHOOK, result } });
  const clock = { now: Date.now() };
  const server = await node(cwd, { clock });
  const { id } = await post(server.url, "Hi");
  await reaches(server, id, "ended");
  return { got, cwd, clock, server, id };
}

test("a result is posted once, by servers that did not run it, and another library verifies it", async () => {
  const { got, cwd, server, id } = await ended();
  await server.close();
  const others = [await node(cwd), await node(cwd)];
  for (const _ of [1, 2]) await Promise.all(others.map(({ triggers }) => triggers.results.tick()));
  expect(got).toHaveLength(1);
  const { webhooks } = new OpenAI({ apiKey: "unused" });
  expect(await webhooks.unwrap(got[0].raw, got[0].headers, ENV.RESULT_SECRET)).toMatchObject({
    trigger: "hook",
    session_id: id,
    status: "ended",
    cause: "max_turns",
    reply: { speaker: "Ada" },
  });
});

test("it is tried again after a wait and a restart, under one id, and no redirect is followed", async () => {
  const { got, cwd, clock, server } = await ended(307, (response) => response.destroy());
  await server.triggers.results.tick();
  await server.close();
  const { triggers } = await node(cwd, { clock });
  const counts = [];
  for (const wait of [4999, 1, 29_999, 1, 86_400_000]) {
    clock.now += wait;
    await triggers.results.tick();
    counts.push(got.length);
  }
  expect(counts).toEqual([1, 2, 2, 3, 3]);
  expect(new Set(got.map(({ path, headers, raw }) => path + headers["webhook-id"] + raw)).size).toBe(1);
  expect(new Set(got.map(({ headers }) => headers["webhook-timestamp"])).size).toBe(3);
});

test("it is given up after 11 attempts, which the log says without the URL", async () => {
  const { got, clock, server, id } = await ended(...Array(20).fill(500));
  for (let hour = 0; hour < 48; hour++, clock.now += 3_600_000) await server.triggers.results.tick();
  expect(got).toHaveLength(11);
  expect(server.logged.at(-1)).toBe(
    `Trigger hook: the result of session ${id} was not delivered (HTTP 500). Giving up after 11 attempts.`,
  );
});

test("a receiver that never answers times out", async () => {
  const { server } = await ended(() => {});
  await server.triggers.results.tick();
  expect(server.logged).toEqual([expect.stringContaining("no answer in 10 seconds")]);
});

test("a clock that steps far back does not strand it, and deleting the session drops it", async () => {
  const { got, clock, server, id } = await ended(500, 500);
  await server.triggers.results.tick();
  clock.now -= 365 * 86_400_000;
  await server.triggers.results.tick();
  expect(got).toHaveLength(2);
  await server.api("DELETE", `/v1/sessions/${id}`);
  clock.now += 3_600_000;
  await server.triggers.results.tick();
  expect(got).toHaveLength(2);
});

test("a failure is posted once, a host's pause not at all, and the ending after them", async () => {
  let answer = httpError(401, { error: { message: "Bad key sk-test-0123456789abcdef" } });
  const fake = await provider({ reply: () => answer });
  const { got, result } = await receiver();
  const server = await node(folder({ hook: { ...WEBHOOK, result } }, { limits: { max_turns: 50 } }), {
    env: fake.env,
  });
  const { id } = await post(server.url, "Hi");
  const command = async (body) => {
    expect((await server.api("POST", `/v1/sessions/${id}/commands?name=Ana`, body)).status).toBeLessThan(300);
    await server.triggers.results.tick();
  };
  await reaches(server, id, "paused");
  await server.triggers.results.tick();
  await command({ type: "say", text: "Anyone?" });
  answer = new Promise(() => {});
  await command({ type: "resume" });
  await command({ type: "pause" });
  await command({ type: "end" });
  await reaches(server, id, "ended");
  await server.triggers.results.tick();
  expect(got.map(({ body }) => [body.status, body.error !== undefined])).toEqual([
    ["paused", true],
    ["ended", false],
  ]);
  expect(got[0].headers["webhook-id"]).not.toBe(got[1].headers["webhook-id"]);
  expect(got[0].raw).not.toContain(fake.env.OPENAI_API_KEY);
});
