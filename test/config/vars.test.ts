import { expect, test } from "vitest";
import { BOTS, openServer } from "../support/table.js";

test.each([
  ["{{product-name}} in {{ größe }}", { vars: { "product-name": "Tea", größe: "XL" } }, "Tea in XL"],
  ["{{नाम}}, {{1st}} and {{a.b}}", { vars: { नाम: "Asha" } }, "Asha, {{1st}} and {{a.b}}"],
  ["Price {{product}}", { vars: { product: "tea" }, topic: "Another topic" }, "Another topic"],
  ["{{product-name}}", {}, expect.stringContaining("{{product-name}} has no value")],
  ["Price it", { vars: { "a b": 1 } }, expect.stringContaining("a variable's name has only letters")],
])("a topic of %j with %j", async (topic, overrides, expected) => {
  const { api } = await openServer({ env: { ROUNDTABLE_MOCK: "true" } });
  const roster = { topic, bots: BOTS, turn_order: "manual" };
  const { id, error } = (await api("POST", "/v1/sessions", { roster, ...overrides })).body;
  expect(error?.message ?? (await api("GET", `/v1/sessions/${id}`)).body.messages[0].text).toEqual(expected);
});
