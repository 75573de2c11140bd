import { expect, test } from "vitest";
import { STALL, stream } from "../support/fake-provider.js";
import { bot, clientOf, openTable } from "../support/table.js";

async function invite(from, id, request) {
  const { body } = await from.api("POST", `/v1/sessions/${id}/invites`, request);
  return clientOf(from.url, body.token);
}

test("a name that an invite fixed is reserved in a fork too", async () => {
  const { server, id } = await openTable({ topic: undefined });
  const lee = await (await invite(server, id, { role: "speaker", name: "Lee" })).join(id);
  await lee.say("My secret", { to: "Ada" });
  const fork = (await server.api("POST", `/v1/sessions/${id}/fork`)).body.id;
  const watcher = await invite(server, fork, { role: "watcher" });
  expect((await watcher.api("GET", `/v1/sessions/${fork}?name=Lee`)).body.error.code).toBe("name_taken");
});

test("no bot can take the name of someone who was only whispered to", async () => {
  const { ana, join } = await openTable({ topic: undefined });
  const lee = await join("Lee");
  await ana.say("Our secret", { to: "Lee" });
  lee.socket.close();
  await ana.until(({ people }) => lee.socket.readyState === 3 && people?.length === 1, 1);
  expect(await ana.send({ type: "add_bot", bot: bot("Lee") })).toMatchObject({ code: "name_taken" });
});

test("the operator's invite ends one that a guest made under the same name", async () => {
  const { server, id, path } = await openTable({ topic: undefined });
  const host = await invite(server, id, { role: "host", name: "Max" });
  const squatter = await invite(host, id, { role: "speaker", name: "Lee" });
  expect((await squatter.api("GET", path)).status).toBe(200);
  await invite(server, id, { role: "speaker", name: "Lee" });
  expect((await squatter.api("GET", path)).status).toBe(401);
});

test("the nameless operator's stream has the replies to its whispers", async () => {
  const { server, join, path } = await openTable({ topic: undefined });
  const stream = await join();
  await server.api("POST", `${path}/messages`, { text: "Psst", to: "Ada" });
  expect(await stream.until({ type: "complete" })).toMatchObject({ to: ["Host"] });
});

test("regenerate keeps the places of bots that were waiting", async () => {
  const { ana } = await openTable({ topic: "@Ada @Bo" }, { replies: [stream("So far", STALL)] });
  await ana.until({ type: "token" });
  await ana.send({ type: "regenerate" });
  await ana.held();
  expect(ana.speakers()).toEqual(["Ada", "Ada", "Bo"]);
});
