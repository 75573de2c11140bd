import { expect, test } from "vitest";
import { z } from "zod";
import { ask, query, tool } from "../../src/sdk/index.js";
import { call } from "../support/fake-provider.js";
import { bot, openServer, openTable } from "../support/table.js";
import { all, inProcess, listen, roster } from "./support.js";

const Tree = z.object({
  get parent() {
    return Tree.nullable();
  },
});
const kinds = [z.object({ kind: z.literal("a") }), z.object({ kind: z.literal("b"), n: z.int() })];
const dashed = String.raw`^[a-z]+\-\d$`;
const field = (schema) => z.object({ it: schema });

test.each([
  ["an id", field(z.string().regex(new RegExp(dashed))).meta({ id: "shop/Code" }), { it: "ab-1" }],
  ["recursion", Tree, { parent: { parent: null } }],
  ["a needless escape", field(z.string().regex(new RegExp(dashed))), { it: "ab-1" }],
  ["a flag", field(z.string().regex(/^[a-z]+$/i)), { it: "ABC" }],
  ["a flag on keys", z.looseRecord(z.string().regex(/^row/i), z.int()), { ROW1: 2 }],
  ["a local time", field(z.iso.datetime({ local: true })), { it: "2030-01-02T03:04" }],
  ["a URL in another script", field(z.url()), { it: "https://bücher.example/ä" }],
  ["a union", z.union(kinds), { kind: "b", n: 1 }],
  ["a tagged union", z.discriminatedUnion("kind", kinds), { kind: "a" }],
])("a Zod schema with %s serves for an outcome and for a tool", async (_, schema, value) => {
  const { fake, where } = await inProcess({ outcome: () => JSON.stringify(value) });
  const got = [];
  const keep = tool({ name: "keep", description: "Keeps.", parameters: schema, run: (it) => got.push(it) });
  fake.replies.push(call("keep", value), "Kept.");
  const bots = [bot("Ada", { tools: ["keep"] })];
  const result = await ask({ ...where, roster: { bots }, topic: "@Ada", tools: [keep], outcome: schema });
  expect([result.outcomeError, result.outcome, got]).toEqual([undefined, value, [value]]);
  const { parameters } = fake.prompted()[0].body.tools[0].function;
  expect([parameters.type, parameters.$ref]).toEqual(["object", undefined]);
  expect(JSON.stringify(parameters)).not.toContain("u{");
});

test("a rule that became a hint is shown to the model, and still holds", async () => {
  const { fake, where } = await inProcess({ outcome: () => '{"it":"123"}' });
  const result = await ask({
    ...where,
    roster,
    topic: "@Ada",
    outcome: field(z.string().regex(/^[a-z]+$/i)),
  });
  expect(result.outcomeError).toMatch(/^it: .*pattern/);
  expect(JSON.stringify(fake.requests.at(-1).body)).toContain("(pattern: /^[a-z]+$/i)");
});

test("a written pattern with a needless escape is enforced", async () => {
  const outcome = { type: "object", properties: { it: { type: "string", pattern: dashed } } };
  const answers = ['{"it":"ab1"}', '{"it":"ab-1"}'];
  const { ana } = await openTable(
    { outcome, topic: "@Ada", limits: { max_turns: 1 } },
    { outcome: () => answers.shift() },
  );
  expect((await ana.ended()).outcome).toEqual({ it: "ab-1" });
});

test.each([
  [{ properties: { a: { $ref: "#/$defs/a" } } }, "properties.a.$ref: points at nothing"],
  [{ properties: { a: { items: { $ref: "other.json" } } } }, "items.$ref: points at nothing"],
  [{ $ref: "#" }, "leads in a circle"],
  [{ $defs: { a: { $ref: "#/$defs/b" }, b: { anyOf: [{ $ref: "#/$defs/a" }] } } }, "leads in a circle"],
  [{ properties: { a: { pattern: "(" } } }, "must be a regular expression"],
])("an outcome with %j is refused at the start", async (schema, words) => {
  const { api } = await openServer({ env: { ROUNDTABLE_MOCK: "true" } });
  const { status, body } = await api("POST", "/v1/sessions", {
    roster,
    outcome: { type: "object", ...schema },
  });
  expect([status, body.error?.message]).toEqual([400, expect.stringContaining(words)]);
});

test.each([
  [{ type: "string", pattern: dashed }, "error,complete"],
  [{ $ref: "#/$defs/code" }, expect.stringContaining("parameters.properties.it.$ref points at nothing")],
  [{ $ref: "#/properties/it" }, expect.stringContaining("leads in a circle")],
])("an HTTP tool whose argument is %j", async (it, expected) => {
  const url = await listen((_, response) => response.end("Kept."));
  const keep = { description: "Keeps.", url, approval: "auto", parameters: { properties: { it } } };
  const { fake, where } = await inProcess({}, { "roundtable.yaml": { http_tools: { keep } } });
  fake.replies.push(call("keep", { it: "ab1" }), call("keep", { it: "ab-1" }), "Done.");
  const bots = [bot("Ada", { tools: ["keep"] })];
  const seen = await all(query({ ...where, roster: { bots }, topic: "@Ada" })).then(
    (frames) => frames.flatMap(({ type, status }) => (type === "tool_result" ? status : [])).join(),
    ({ message }) => message,
  );
  expect(seen).toEqual(expected);
});
