import { expect, test } from "vitest";
import { query } from "../support/database.js";
import { folder, node, sessionsIn, topicOf } from "./harness.js";

const scheduled = (cron, time_zone = "UTC") => ({
  daily: { roster: "panel", schedule: { cron, time_zone } },
});

/** Servers on one database. `at` sets their clock, lets them all look, and gives how many sessions that started. */
async function servers(cwd, count = 1) {
  const clock = {};
  const nodes = [];
  while (nodes.length < count) nodes.push(await node(cwd, { clock }));
  const at = async (time) => {
    const before = sessionsIn(cwd).length;
    clock.now = new Date(time).getTime();
    await Promise.all(nodes.map(({ triggers }) => triggers.fireDue()));
    return sessionsIn(cwd).length - before;
  };
  return { ...nodes[0], at, close: () => Promise.all(nodes.map(({ close }) => close())) };
}

test("a schedule fires once, on two servers and across a restart", async () => {
  const cwd = folder(scheduled("0 9 * * *", "Asia/Tokyo"));
  const first = await servers(cwd, 2);
  expect(await first.at("2030-01-01T12:00Z")).toBe(0);
  expect(await first.at("2030-01-01T23:59:59.999Z")).toBe(0);
  expect(await first.at("2030-01-02T00:00Z")).toBe(1);
  await first.close();
  const second = await servers(cwd, 2);
  expect(await second.at("2030-01-02T00:00Z")).toBe(0);
  expect(await second.at("2030-01-03T00:00:00.400Z")).toBe(1);
  expect(topicOf(cwd, sessionsIn(cwd)[0]).text).toBe("Begin.");
  expect([...first.logged, ...second.logged]).toEqual([]);
});

test("of the times missed while no server ran, the last runs late", async () => {
  const { at, logged } = await servers(folder(scheduled("0 9 * * *")));
  await at("2030-01-01T08:00Z");
  expect(await at("2030-01-05T15:00Z")).toBe(1);
  expect(await at("2030-01-05T15:01Z")).toBe(0);
  expect(logged).toEqual([expect.stringContaining("Only the last, 2030-01-05T09:00:00.000Z, was run")]);
});

test("a clock that steps back repeats nothing, and one that was a year ahead silences nothing", async () => {
  const { at } = await servers(folder(scheduled("0 9 * * *")));
  await at("2030-01-01T08:00Z");
  const steps = [
    "30-01-01T09:00",
    "30-01-01T08:30",
    "30-01-01T09:00",
    "31-01-01T10:00",
    "30-01-01T10:00",
    "30-01-02T09:00",
  ];
  const started = [];
  for (const step of steps) started.push(await at(`20${step}Z`));
  expect(started).toEqual([1, 0, 0, 1, 0, 1]);
});

test("a firing is not lost or doubled by a failure before or after its session is stored", async () => {
  const cwd = folder(scheduled("0 9 * * *"));
  const { at, api } = await servers(cwd);
  const breaking = async (write, time) => {
    query(`${cwd}/data`, `create trigger broken before ${write} begin select raise(abort, 'torn'); end`);
    const started = await at(time);
    query(`${cwd}/data`, "drop trigger broken");
    return started;
  };
  await at("2030-01-01T08:00Z");
  expect(await breaking("insert on events", "2030-01-01T09:00Z")).toBe(0);
  expect(await breaking("update on schedules", "2030-01-01T09:01Z")).toBe(1);
  expect((await api("DELETE", `/v1/sessions/${sessionsIn(cwd)[0]}`)).status).toBe(204);
  expect(await at("2030-01-01T09:02Z")).toBe(0);
});

test.each([
  ["a skipped time runs after the gap", "30 2 * * *", "America/New_York", "2027-03-14T05:00Z", ["07:00"]],
  ["so does one in a list", "30 2,14 * * *", "Europe/Berlin", "2027-03-27T23:00Z", ["01:00"]],
  ["a repeated time runs once", "30 1 * * *", "America/New_York", "2027-11-07T04:00Z", ["05:30"]],
  ["so does one in a list", "30 2,14 * * *", "Europe/Berlin", "2027-10-30T23:00Z", ["00:30"]],
  ["half an hour repeats", "45 1 * * *", "Australia/Lord_Howe", "2027-04-03T13:00Z", ["14:45"]],
  [
    "an hourly one stays hourly",
    "0 * * * *",
    "Europe/Berlin",
    "2027-10-30T23:00Z",
    ["00:00", "01:00", "02:00", "03:00"],
  ],
])("when the clocks change, %s: %s in %s", async (_, cron, zone, from, expected) => {
  const { at, logged } = await servers(folder(scheduled(cron, zone)));
  const fired = [];
  for (let quarter = 0; quarter <= 16; quarter++) {
    const time = new Date(Date.parse(from) + quarter * 900_000);
    if (await at(time)) fired.push(time.toISOString().slice(11, 16));
  }
  expect(fired).toEqual(expected);
  expect(logged).toEqual([]);
});

test("a restart in the repeated hour does not run its time again", async () => {
  const cwd = folder(scheduled("30 2 * * *", "Europe/Berlin"));
  const first = await servers(cwd);
  await first.at("2027-10-31T00:00Z");
  expect(await first.at("2027-10-31T00:30Z")).toBe(1);
  await first.close();
  const second = await servers(cwd);
  expect(await second.at("2027-10-31T01:30Z")).toBe(0);
  expect(await second.at("2027-11-01T01:30Z")).toBe(1);
});
