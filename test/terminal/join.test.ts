import { on, once } from "node:events";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { launch, roundtable } from "../support/cli.js";
import { newSession, proxyTo, until } from "./live.js";

const join = (url, input, ...flags) => roundtable(["join", String(url), ...flags], { input });

/** A `join` whose input stays open. */
const stay = (url, ...flags) => launch(["join", String(url), ...flags]);

test("a piped question is answered before join exits", async () => {
  const { code, stdout, stderr } = await join(await newSession(), "@Ada hello\n", "--name", "Ana");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/^Ana: @Ada hello\nAda: \S/m);
});

test("without a name it watches, says so, and takes an http address without /ws", async () => {
  const url = await newSession();
  await join(url, "hello\n", "--name", "Ana");
  const { code, stdout, stderr } = await join(`http://${url.host}${url.pathname.slice(0, -3)}?after=now`, "");
  expect(code).toBe(0);
  expect(stdout).toContain("Ana: hello\n");
  expect(stderr).toContain("only watching");
});

test("a replayed ending does not end it, a cut link does not, and the live ending does", async () => {
  const url = await newSession();
  const host = stay(url, "--name", "Ana");
  host.child.stdin.write("first\n/end\n");
  expect((await host.exited).code).toBe(0);
  const reopener = new WebSocket(`${url}?name=Ana`);
  await once(reopener, "message");
  reopener.send(JSON.stringify({ type: "resume" }));
  for await (const [data] of on(reopener, "message")) if (JSON.parse(data).type === "ack") break;
  reopener.close();

  const proxy = await proxyTo(url);
  const ben = stay(proxy.url, "--name", "Ben");
  await until(() => expect(ben.output.stdout).toContain("# Resumed"));
  proxy.cut();
  ben.child.stdin.write("second\n/end\n");
  expect((await ben.exited).code).toBe(0);
  expect(ben.output.stdout.match(/^(Ana: first|Ben: second|# Ended|# Bots)/gm)).toEqual([
    "# Bots",
    "Ana: first",
    "# Ended",
    "Ben: second",
    "# Ended",
  ]);
  expect(ben.output.stderr).toMatch(/^Connection lost.*\nReconnected\.\n$/);
});

test("Ctrl-C exits 0", async () => {
  const { child, output, exited } = stay(await newSession(), "--name", "Ana");
  await until(() => expect(output.stdout).toContain("# Bots"));
  child.kill("SIGINT");
  expect((await exited).code).toBe(0);
});

test("a reader that goes away is a quiet exit", async () => {
  const { child, output, exited } = stay(await newSession(), "--name", "Ana");
  child.stdout.destroy();
  child.stdin.write("hello\n");
  expect((await exited).code).toBe(0);
  expect(output.stderr).toBe("");
});

test("each way to fail is one line, without the token", async () => {
  const url = await newSession();
  const gone = await proxyTo(url);
  gone.close();
  const cases = [
    [gone.url, 1, /Cannot reach/],
    [`ws://${url.host}/elsewhere`, 2, /not a session's address/],
    ["nonsense", 2, /not a session's address/],
    [`ws://${url.host}/v1/sessions/nothing/ws`, 2, /session/],
  ];
  for (const [address, status, message] of cases) {
    const { code, stdout, stderr } = await join(`${address}?token=hunter2`, "");
    expect({ code, stdout }).toEqual({ code: status, stdout: "" });
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringMatching(message)]);
    expect(stderr).not.toContain("hunter2");
  }
});

test("a piped line that is refused is not lost in silence", async () => {
  const url = await newSession();
  const long = await join(url, `${"x".repeat(40_000)}\n`, "--name", "Ana");
  expect(long).toMatchObject({ code: 2, stderr: expect.stringContaining("32000") });
  await join(url, "/end\n", "--name", "Ana");
  const late = await join(url, "hello\n", "--name", "Ana");
  expect(late).toMatchObject({ code: 2, stderr: expect.stringContaining("has ended") });
});
