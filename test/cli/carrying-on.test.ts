import { expect, test } from "vitest";
import { launch, roundtable, scratch, serve } from "../support/cli.js";
import { httpError, STALL, stream } from "../support/fake-provider.js";
import { BOTS, clientOf, eventually, provider } from "../support/table.js";

const ROSTER = { topic: "Begin.", bots: BOTS, turn_order: "round_robin", limits: { max_turns: 1 } };
const idIn = (stdout) => JSON.parse(stdout.split("\n")[0]).session_id;

/** A folder with a default provider and one called `lab`, whose commands share their sessions. */
async function twoProviders(roster = {}, options = {}) {
  const [usual, lab] = [await provider(options), await provider(options)];
  const cwd = scratch({
    "r.yaml": { ...ROSTER, ...roster },
    "roundtable.yaml": { providers: { lab: { base_url: lab.url } } },
  });
  const where = { cwd, env: { ...usual.env, ROUNDTABLE_DATA_DIR: scratch() } };
  const models = (fake) => fake.requests.map(({ body }) => body.model);
  return { usual, lab, where, models, run: (...args) => roundtable(args, where) };
}

test("a session keeps --provider and --model under resume and serve, and in a fork, until resume is given others", async () => {
  const { usual, lab, where, models, run } = await twoProviders();
  const id = idIn((await run("run", "r.yaml", "--json", "--provider", "lab", "--model", "private")).stdout);
  await run("resume", id);
  await run("resume", id, "--model", "larger");
  const server = await serve([], where);
  const client = clientOf(server.url);
  const fork = await client.join((await client.api("POST", `/v1/sessions/${id}/fork`, {})).body.id, {
    name: "Ana",
  });
  await fork.send({ type: "resume" });
  await fork.ended();
  expect([models(lab), models(usual)]).toEqual([["private", "private", "larger", "private"], []]);
  await run("resume", id, "--provider", "openai");
  expect(models(usual)).toEqual(["fake-model"]);
});

test("a session that began on the mock stays on it", async () => {
  const { usual, where, run } = await twoProviders();
  const id = idIn((await run("run", "r.yaml", "--json", "--mock")).stdout);
  expect((await run("resume", id)).stderr).toContain("Using the mock");
  const ana = await clientOf((await serve([], where)).url).join(id, { name: "Ana", after: "now" });
  await ana.send({ type: "resume" });
  expect((await ana.until({ type: "complete" })).text).toContain("[mock]");
  expect(usual.requests).toEqual([]);
});

test("serve --mock leaves a killed session of a real model alone", async () => {
  const { usual, where } = await twoProviders(
    { limits: { max_turns: 2 } },
    { reply: () => stream("So", STALL) },
  );
  const real = launch(["run", "r.yaml", "--json"], where);
  await eventually(() => usual.requests.length).toBe(1);
  const id = idIn((await real.stop("SIGKILL")).stdout);
  const client = clientOf((await serve(["--mock"], where)).url);
  const other = await client.join(await client.create({ ...ROSTER, limits: { max_turns: 3 } }));
  await other.ended();
  expect((await client.api("GET", `/v1/sessions/${id}/events`)).body.events.at(-1).type).toBe("turn_start");
});

test("resume --limit raises a spent budget", async () => {
  const { usual, run } = await twoProviders({ limits: { max_turns: 2, max_total_tokens: 1 } });
  const id = idIn((await run("run", "r.yaml", "--json")).stdout);
  expect(await run("resume", id)).toMatchObject({ code: 2 });
  expect(await run("resume", id, "--limit", "max_tokens=9")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("max_total_tokens"),
  });
  expect(await run("resume", id, "--limit", "max_total_tokens=9000")).toMatchObject({ code: 0 });
  expect(usual.prompted()).toHaveLength(3);
});

test.each([[[]], [["--repeat", "2"]]])("run %j exits 1 when every turn failed", async (flags) => {
  const reply = () => httpError(400, { error: { message: "No." } });
  const { run } = await twoProviders({ limits: { max_turns: 2 } }, { reply });
  expect((await run("run", "r.yaml", ...flags)).code).toBe(1);
});

test.runIf(process.platform === "linux").each(["run r.yaml --mock --json", "check r.yaml", "list"])(
  "%s exits 1 with one line when its output cannot be written",
  async (command) => {
    const { where, run } = await twoProviders();
    await run("run", "r.yaml");
    const prefix = ["sh", "-c", 'exec "$@" >/dev/full', "sh"];
    const { code, stderr } = await roundtable(command.split(" "), { ...where, prefix });
    expect([code, stderr.match(/ENOSPC/g)?.length, /^\s+at /m.test(stderr)]).toEqual([1, 1, false]);
  },
);

test("--repeat stops, and leaves no session running, when its reader has had enough", async () => {
  const { where, run } = await twoProviders({ limits: { max_turns: 4 } });
  const many = launch(["run", "r.yaml", "--repeat", "500"], where);
  await many.printed(/max_turns/);
  many.child.stdout.destroy();
  expect(await many.exited).toMatchObject({ code: 0, stderr: expect.not.stringContaining("EPIPE") });
  const { stdout } = await run("list");
  expect(stdout).not.toContain("running");
  expect(stdout.split("\n").length).toBeLessThan(500);
});
