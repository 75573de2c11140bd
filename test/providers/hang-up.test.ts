import { expect, test } from "vitest";
import { Models } from "../../src/models/registry.js";
import { provider } from "../support/table.js";

test("rule 15: a server that hangs up on a reused connection is asked again with no wait", async () => {
  const fake = await provider();
  fake.replies.push({ hangUp: true }, "Here.");
  const settings = {
    mock: false,
    provider: "lab",
    model: "m",
    providers: { lab: { baseUrl: fake.url } },
    models: {},
  };
  const model = new Models(settings, { retryBaseMs: 3_600_000 }).get({});
  let text = "";
  await model.reply({
    prompt: { system: "You are Ada.", turns: [{ role: "user", content: "Hi" }], note: "Go." },
    signal: new AbortController().signal,
    onUsage() {},
    onText(piece) {
      text += piece;
    },
  });
  expect([text, fake.requests.length]).toEqual(["Here.", 2]);
});
