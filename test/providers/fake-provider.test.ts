import { expect, onTestFinished, test } from "vitest";
import { startFakeProvider } from "../support/fake-provider.js";

// Every other test relies on the fake to notice a bad request, so see that it does.

const system = { role: "system", content: "You are Dr. Ada Park.\nBe brief." };
const user = { role: "user", content: "Hi" };
const assistant = { role: "assistant", content: "Yes" };
const calling = (id) => ({ role: "assistant", content: null, tool_calls: [{ id }] });
const result = (id) => ({ role: "tool", content: "42", tool_call_id: id });
const ID = "abcdefghi";

async function post(body, quirks = {}) {
  const fake = await startFakeProvider(quirks);
  onTestFinished(() => fake.close());
  const response = await fetch(`${fake.url}/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ model: "m", messages: [system, user], ...body }),
  });
  return { fake, status: response.status, json: await response.json() };
}

test.each([
  ["not one leading system message", { messages: [system, user, system] }],
  ["first turn is not the user's", { messages: [system, assistant, user] }],
  ["last turn is the assistant's", { messages: [system, user, assistant] }],
  ["repeated role", { messages: [system, user, user] }],
  ["empty content", { messages: [system, { ...user, content: " " }] }],
  ["name field", { messages: [system, { ...user, name: "Ana" }] }],
  ["user after tool", { messages: [system, user, calling(ID), result(ID), user] }],
  ["unanswered call", { messages: [system, user, calling(ID), user] }],
  ["bad call id", { messages: [system, user, calling("c_1"), result("c_1")] }],
  ["empty tools", { tools: [] }],
  ["no properties", { tools: [{ function: { name: "hold" } }] }],
  ["bad function name", { tools: [{ function: { name: "a.b", parameters: { properties: { x: {} } } } }] }],
  ["more than 4 stops", { stop: [..."abcde"] }],
  ["stream_options without stream", { stream_options: {} }],
  ["unknown field", { top_k: 1 }],
])("the fake refuses and records: %s", async (violation, body) => {
  expect(await post(body)).toMatchObject({ status: 400, fake: { violations: [violation] } });
  expect(await post(body, { allow: [violation] })).toMatchObject({ status: 200, fake: { violations: [] } });
});

test("the fake answers without streaming, and knows who speaks", async () => {
  const { fake, json } = await post({}, { reply: ({ speaker }) => `I am ${speaker}` });
  expect(json).toMatchObject({
    choices: [{ message: { content: "I am Dr. Ada Park" } }],
    usage: { total_tokens: 20 },
  });
  expect(fake.requests).toMatchObject([{ kind: "reply", disconnected: false }]);
});

test("the fake can demand or refuse replayed reasoning", async () => {
  const loop = (fields) => ({ messages: [system, user, { ...calling(ID), ...fields }, result(ID)] });
  const replayed = loop({ reasoning_content: "" });
  expect((await post(loop({}), { demandReplay: "reasoning_content" })).status).toBe(400);
  expect((await post(replayed, { demandReplay: "reasoning_content" })).status).toBe(200);
  expect((await post(replayed, { refuse: ["reasoning_content"] })).status).toBe(400);
});

test("the fake can refuse a long prompt or silently drop its oldest turns", async () => {
  const body = { messages: [system, { ...user, content: "old ".repeat(50) }, assistant, user] };
  expect((await post(body, { contextChars: 100 })).status).toBe(400);
  const { fake } = await post(body, { contextChars: 100, truncateSilently: true });
  expect(fake.requests[0].text).not.toContain("old");
});
