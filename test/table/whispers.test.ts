import { expect, test } from "vitest";
import { roundtable } from "../support/cli.js";
import { gate, select, stream, thinking } from "../support/fake-provider.js";
import { listen } from "../support/sse.js";
import { bot, eventually, openTable } from "../support/table.js";

const SECRET = /swordfish|marlin|halibut/;

test("rule 11: a whisper and its reply reach their parties, and no other bot, client, replay or route", async () => {
  const rest = gate();
  const replies = [stream(thinking("halibut"), "Marlin? marlin", rest)];
  const { ana, fake, join, server, path, id } = await openTable({}, { replies });
  await ana.held();
  const [ben, watcher, sse] = [await join("Ben"), await join(), await listen(`${server.url}${path}/stream`)];

  await ana.say("The word is swordfish, @Bo must not know", { to: ["ada"] });
  await ana.until({ type: "token" });
  const midReply = await join("Cleo");
  await midReply.until({ type: "presence" });
  rest.open();
  await ana.until({ type: "complete" });
  expect(
    ana.frames
      .filter((frame) => frame.seq > 3 || frame.message_id === ana.events().at(-1).message_id)
      .filter((f) => f.type !== "ack"),
  ).toMatchObject([
    { type: "message", speaker: "Ana", to: ["Ada"] },
    ...["decision", "turn_start", "thinking", "token", "complete"].map((type) => ({ type, to: ["Ana"] })),
  ]);
  expect(fake.asked(), "the table stays on hold").toHaveLength(1);
  expect((await server.api("GET", path)).body.status).toBe("holding");

  fake.decisions.push(select("Bo"), select("Ada"));
  await ben.say("What is going on?");
  await Promise.all([ana, ben, watcher, midReply].map((client) => client.held(2)));
  const late = await join("Dan");
  await late.until({ type: "presence" });
  await eventually(() => sse.events.filter(({ event }) => event === "complete").length).toBe(2);

  const routes = await Promise.all(
    ["", "?name=Ben", "/events", "/events?name=Ben"].map((tail) => server.api("GET", path + tail)),
  );
  const others = fake.requests.filter(({ speaker }) => speaker !== "Ada");
  const outsiders = [ben.frames, watcher.frames, midReply.frames, late.frames, sse.events, routes, others];
  for (const seen of outsiders) expect(JSON.stringify(seen)).not.toMatch(SECRET);
  expect(
    ben
      .events()
      .map(({ seq }) => seq)
      .slice(0, 4),
  ).toEqual([1, 2, 3, 8]);

  expect(fake.prompted().at(-1).text).toMatch(
    /Ana \(whispering to Ada\): The word is swordfish.*Marlin.*whispered is private/s,
  );
  expect(JSON.stringify((await server.api("GET", `${path}?name=ana`)).body)).toMatch(SECRET);
  const exported = await roundtable(["export", id], { env: { ROUNDTABLE_DATA_DIR: server.dataDir } });
  expect(exported.stdout).toContain("**Ana** (whispering to Ada)\n\n> The word is swordfish");
});

test("rule 11: people can whisper to each other, which calls no model", async () => {
  const { ana, fake, join } = await openTable({ topic: undefined, bots: [bot("Ben Stone")] });
  const [ben, cleo] = [await join("Ben"), await join("Cleo")];
  await ana.say("swordfish", { to: "BEN" });
  expect(await ben.until({ type: "message" })).toMatchObject({ text: "swordfish", to: ["Ben"] });
  await cleo.send({ type: "pause" });
  expect(JSON.stringify(cleo.frames)).not.toMatch(SECRET);
  expect(fake.requests).toEqual([]);
});

test("rule 6: a whisper to several hands each bot the floor, and all its parties hear each reply", async () => {
  const { ana, fake, join } = await openTable({ topic: undefined }, { replies: ["marlin"] });
  const ben = await join("Ben");
  await ana.say("swordfish", { to: ["Cy", "Ben", "Ada"] });
  await ben.until({ type: "complete" }, 2);
  expect(ben.all({ type: "complete" })).toMatchObject([
    { speaker: "Cy", to: ["Ana", "Ben", "Ada"] },
    { speaker: "Ada", to: ["Ana", "Cy", "Ben"] },
  ]);
  expect(fake.prompted()[1].text).toContain("marlin");
});

test("rule 11: a bot that is asked both aloud and in a whisper answers each apart", async () => {
  const { ana } = await openTable({ topic: undefined });
  await ana.send({ type: "pause" });
  await ana.say("swordfish", { to: ["Ada"] });
  await ana.say("@Ada hello");
  await ana.send({ type: "resume" });
  await ana.held();
  expect(ana.all({ type: "complete" }).map(({ to }) => to)).toEqual([["Ana"], undefined]);
});

test.each([[["Nobody"]], [["Ada", "Nobody"]], [[]]])(
  "a whisper to %j is refused, not said aloud",
  async (to) => {
    const { ana } = await openTable({ topic: undefined });
    expect(await ana.say("swordfish", { to })).toMatchObject({ type: "error" });
    expect(ana.all({ type: "message" })).toEqual([]);
  },
);

test("rule 11: a whisper stays one when it is regenerated or forked", async () => {
  const { ana, join, server, path } = await openTable(
    { topic: undefined },
    { replies: ["marlin", "halibut"] },
  );
  const ben = await join("Ben");
  await ana.say("swordfish", { to: ["Ada"] });
  await ana.until({ type: "complete" });
  expect(await ben.send({ type: "regenerate" })).toMatchObject({ code: "cannot_regenerate" });
  await ana.send({ type: "regenerate" });
  expect(await ana.until({ type: "complete" }, 2)).toMatchObject({ text: "halibut", to: ["Ana"] });
  const fork = `/v1/sessions/${(await server.api("POST", `${path}/fork`)).body.id}`;
  expect((await server.api("GET", `${fork}?name=Ana`)).body.messages).toMatchObject([
    { text: "swordfish" },
    { text: "halibut" },
  ]);
  expect(JSON.stringify([ben.frames, await server.api("GET", `${fork}/events?name=Ben`)])).not.toMatch(
    SECRET,
  );
});
