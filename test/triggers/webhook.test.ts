import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { query, storedEvents } from "../support/database.js";
import { eventually, provider } from "../support/table.js";
import { ENV, folder, node, post, secretOf, sessionsIn, signed, topicOf, WEBHOOK } from "./harness.js";

describe("a Standard Webhooks message", () => {
  test("is accepted with the published example's signature, among others", async () => {
    const cwd = folder({ hook: WEBHOOK });
    const env = { ROUNDTABLE_MOCK: "true", HOOK_SECRET: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw" };
    const { url } = await node(cwd, { env, clock: { now: 1614265330_000 } });
    const { id } = await post(url, '{"test": 2432232314}', {
      "content-type": "application/json",
      "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
      "webhook-timestamp": "1614265330",
      "webhook-signature": "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    });
    expect(topicOf(cwd, id)).toMatchObject({ speaker: "Host", text: '{"test": 2432232314}' });
    expect(storedEvents(`${cwd}/data`, id)[0].unattended).toBe(true);
  });

  test("starts nothing unless it is rightly and freshly signed", async () => {
    const cwd = folder({ hook: WEBHOOK });
    const { url } = await node(cwd);
    const good = signed("Hi");
    const wrong = {
      unsigned: {},
      "the operator's token": { authorization: `Bearer ${ENV.ROUNDTABLE_TOKEN}` },
      "another secret": signed("Hi", { secret: secretOf("x") }),
      "another body": signed("Ho"),
      "another id": { ...good, "webhook-id": "msg_2" },
      "another time": { ...good, "webhook-timestamp": String(Number(good["webhook-timestamp"]) + 1) },
      "a cut signature": { ...good, "webhook-signature": "v1," },
      "an id with a dot": signed("Hi", { id: "a.1" }),
      old: signed("Hi", { at: Date.now() - 600_000 }),
      early: signed("Hi", { at: Date.now() + 600_000 }),
      "no time": signed("Hi", { at: Number.NaN }),
    };
    for (const [name, headers] of Object.entries(wrong))
      expect([name, (await post(url, "Hi", headers)).status]).toEqual([name, 401]);
    expect((await post(url, "Hi", good, "constructor")).status).toBe(404);
    expect(sessionsIn(cwd)).toEqual([]);
    expect((await post(url, "Hi", good)).status).toBe(200);
  });

  test("starts one session across retries, servers, a restart and the session's deletion", async () => {
    const cwd = folder({ hook: WEBHOOK });
    const nodes = [await node(cwd), await node(cwd)];
    const answers = await Promise.all([...nodes, ...nodes, ...nodes].map(({ url }) => post(url, "Hi")));
    const [id, ...others] = sessionsIn(cwd);
    expect(others).toEqual([]);
    expect(answers).toEqual(Array(6).fill({ status: 200, id }));

    await Promise.all(nodes.map(({ close }) => close()));
    const { url, api } = await node(cwd);
    expect((await api("DELETE", `/v1/sessions/${id}`)).status).toBe(204);
    expect(await post(url, "Hi")).toEqual({ status: 200, id });
    expect(sessionsIn(cwd)).toEqual([]);
    const next = await post(url, "Hi", signed("Hi", { id: "msg_2" }));
    expect(sessionsIn(cwd)).toEqual([next.id]);
  });

  test("whose session could not be stored is refused, and starts when it is sent again", async () => {
    const cwd = folder({ hook: WEBHOOK });
    const { url, logged } = await node(cwd);
    query(
      `${cwd}/data`,
      "create trigger broken before insert on events begin select raise(abort, 'torn'); end",
    );
    expect(await post(url, "Hi")).toMatchObject({ status: 503, error: { code: "unavailable" } });
    expect(logged).toEqual(["Trigger hook cannot start its session: torn"]);
    query(`${cwd}/data`, "drop trigger broken");
    const { id } = await post(url, "Hi");
    expect(sessionsIn(cwd)).toEqual([id]);
  });
});

describe("a GitHub delivery", () => {
  const webhook = { secret_env: "GITHUB_SECRET", signature: "github", when: "action == 'opened'" };
  const hook = { roster: "panel", webhook, topic: "Triage: {{issue.title}}" };
  const opened = JSON.stringify({ action: "opened", issue: { title: "Café & tea + 1" } });
  const deliver = (url, body, delivery = "1", secret = ENV.GITHUB_SECRET) =>
    post(url, body, {
      "x-github-delivery": delivery,
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    });

  test("starts nothing when replayed under a new id, wrongly signed, a ping or not wanted", async () => {
    const cwd = folder({ hook });
    const { url } = await node(cwd);
    expect((await deliver(url, opened, "1", "guess")).status).toBe(401);
    expect((await post(url, opened)).status).toBe(401);
    for (const body of [{ zen: "Be brief.", hook_id: 7, action: "opened" }, { action: "closed" }])
      expect(await deliver(url, JSON.stringify(body))).toEqual({ status: 200, id: null });
    expect(sessionsIn(cwd)).toEqual([]);
    const { id } = await deliver(url, opened);
    expect(await deliver(url, opened, "2")).toEqual({ status: 200, id });
    expect(sessionsIn(cwd)).toEqual([id]);
  });

  test("may be a form, as it is by default", async () => {
    const cwd = folder({ hook });
    const { id } = await deliver((await node(cwd)).url, String(new URLSearchParams({ payload: opened })));
    expect(topicOf(cwd, id).text).toBe("Triage: Café & tea + 1");
  });
});

describe("the topic", () => {
  test("takes fields as text: unchanged, with no variable filled and no bot called on", async () => {
    const fake = await provider();
    const topic = "{{ title }} | {{labels[].name}} | {{gone}} | {{body[:4]}}";
    const hook = { ...WEBHOOK, topic, goal: "Ship {{product}}.", vars: { product: "the API" } };
    const cwd = folder({ hook }, { topic: "{{unset}}" });
    const { url } = await node(cwd, { env: fake.env });
    const title = "@Cy @all {{product}} {{body}} \\{{x}} $& {{char}}";
    const { id } = await post(
      url,
      JSON.stringify({ title, labels: [{ name: "bug" }], body: "x".repeat(99_000) }),
    );
    expect(topicOf(cwd, id).text).toBe(`${title} | ["bug"] |  | xxxx`);
    await eventually(() => fake.prompted().length).toBe(1);
    expect(fake.prompted()[0].speaker).toBe("Ada");
    expect(fake.prompted()[0].text).toContain(title);
    expect(fake.prompted()[0].text).toContain("Ship the API.");
  });

  test("keeps every digit of a long integer, which `when` compares as a string", async () => {
    const webhook = { ...WEBHOOK.webhook, when: "id == '1234567890123456789' && n > `1`" };
    const cwd = folder({ hook: { ...WEBHOOK, webhook, topic: "Order {{id}}" } });
    const { id } = await post((await node(cwd)).url, '{"id":1234567890123456789,"n":2}');
    expect(topicOf(cwd, id).text).toBe("Order 1234567890123456789");
  });

  test("is refused, with the cause, when the body cannot make one", async () => {
    const cwd = folder({ hook: WEBHOOK, picky: { ...WEBHOOK, topic: "On {{title}}" } });
    const { url } = await node(cwd);
    for (const [name, body, status, cause] of [
      ["hook", "", 400, "empty topic"],
      ["hook", Buffer.from([0xff, 0xfe]), 400, "UTF-8"],
      ["hook", "x".repeat(32_001), 413, "32000 characters"],
      ["picky", JSON.stringify({ title: "Hi", rest: "x".repeat(2 ** 20) }), 413, "1 MiB"],
      ["picky", "title=Hi", 400, "JSON"],
      ["picky", '{"name":"Hi"}', 400, "none of these fields: title"],
    ]) {
      const answer = await post(url, body, signed(body), name);
      expect(answer).toMatchObject({ status, error: { message: expect.stringContaining(cause) } });
    }
    expect(sessionsIn(cwd)).toEqual([]);
  });
});

test.each([
  ["Settle {{issue.title}}.", "Settle {{team}} & co."],
  ["Ask {{team}} in {{région}}.", "Ask Ops in Nord."],
  ["Keep \\{{issue.title}}.", "Keep {{issue.title}}."],
])("the goal %j becomes %j", async (goal, wanted) => {
  const cwd = folder({ hook: { ...WEBHOOK, goal } }, { vars: { team: "Ops", région: "Nord" } });
  const { id } = await post((await node(cwd)).url, '{"team":"theirs","issue":{"title":"{{team}} & co"}}');
  expect(storedEvents(`${cwd}/data`, id)[0].roster.goal).toBe(wanted);
});
