import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as dial } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, scratch, serve } from "../support/cli.js";
import { storedEvents } from "../support/database.js";
import { stream, thinking } from "../support/fake-provider.js";
import { clientOf, eventually, openTable, provider } from "../support/table.js";

const MiB = 2 ** 20;

/** A request whose answer is never read. */
async function deafStream(url, path) {
  const { hostname, port, host } = new URL(url);
  const socket = dial(Number(port), hostname).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  socket.pause().write(`GET ${path} HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
  return socket;
}

test.skipIf(process.platform === "win32")(
  "rule 19: clients that never read, flood or send junk leave another's stream complete and the server's memory flat",
  { timeout: 300_000 },
  async () => {
    // Thinking is streamed and never stored, so 12 MB a round go out while the session itself hardly grows.
    const musing = Array.from({ length: 100 }, () => thinking("x".repeat(2000)));
    let turn = 0;
    const fake = await provider({ reply: () => stream(...musing, "Reply ", `${++turn}.`) });
    const dataDir = scratch();
    const NODE_OPTIONS = `--expose-gc --import=${ROOT}/test/support/heap-probe.mjs`;
    const server = await serve([], { env: { ...fake.env, ROUNDTABLE_DATA_DIR: dataDir, NODE_OPTIONS } });
    const { create, join } = clientOf(server.url);
    const id = await create({
      topic: undefined,
      turn_order: "round_robin",
      limits: { max_turns: null, max_streak: 60 },
    });
    const ana = await join(id, { name: "Ana" });

    async function heldBytes() {
      const before = server.output.stderr.length;
      server.child.kill("SIGUSR2");
      await eventually(() => server.output.stderr.length).toBeGreaterThan(before);
      return Number(/held (\d+)\n$/.exec(server.output.stderr)[1]);
    }

    async function round(count) {
      const [deaf, flooder, pinger, junk, huge] = await Promise.all(
        ["Deaf", "Flood", "Ping", "Junk", "Huge"].map((name) => join(id, { name })),
      );
      const deafSse = await deafStream(server.url, `/v1/sessions/${id}/stream`);
      for (const { socket } of [deaf, pinger]) socket.pause();
      await ana.say("Go on.");
      for (let n = 0; n < 20_000; n++) flooder.socket.send('{"type":"select_speaker","bot_name":"Nobody"}');
      for (let n = 0; n < 20_000; n++) pinger.socket.ping("x".repeat(125));
      for (let n = 0; n < 50; n++) junk.socket.send(randomBytes(200_000));
      junk.socket.send("[".repeat(100_000) + "]".repeat(100_000));
      junk.socket.send(Buffer.from([0xff, 0xfe]), { binary: false });
      huge.socket.send("x".repeat(5 * MiB));
      await ana.held(count);

      expect([await huge.closed, await junk.closed]).toEqual([1009, 1007]);
      expect(await flooder.until((frame) => frame.code === "rate_limited")).toMatchObject({
        message: expect.stringContaining("20 commands a second"),
      });
      await ana.until(
        (frame) =>
          frame.people?.join() === "Ana" &&
          frame.watchers === 0 &&
          ana.all({ type: "presence" }).at(-1) === frame,
      );
      const held = await heldBytes();
      deaf.socket.resume();
      expect(await deaf.closed).toBe(4008);
      for (const { socket } of [flooder, pinger]) socket.terminate();
      deafSse.destroy();
      return held;
    }

    const held = [];
    for (const count of [1, 2, 3, 4]) held.push(await round(count));
    const streamed = ana.all({ type: "thinking" }).reduce((sum, { text }) => sum + text.length, 0);
    expect(streamed).toBe(240 * 200_000);
    expect(ana.events()).toEqual(storedEvents(dataDir, id));
    for (const { message_id, text } of ana.all({ type: "complete" }))
      expect(ana.streamed(message_id)).toBe(text);
    console.log(`MiB held after each round: ${held.map((bytes) => (bytes / MiB).toFixed(1)).join(", ")}`);
    expect(held.at(-1) - held[0]).toBeLessThan(8 * MiB);
  },
);

test("rule 19: replay is paced, so a slow client gets a history far larger than its queue", async () => {
  const { ana, join } = await openTable({ topic: undefined, turn_order: "manual" });
  await ana.send({ type: "pause" });
  for (let n = 0; n < 95; n++) await ana.say("語".repeat(32_000));
  const slow = await join("Ben");
  slow.socket.pause();
  await ana.say("While Ben is behind");
  slow.socket.resume();
  await slow.until({ text: "While Ben is behind" });
  expect(slow.events()).toEqual(ana.events());
});

test("commands past the burst are refused by name, and only the acknowledged ones are stored", async () => {
  const { ana } = await openTable({ topic: undefined, turn_order: "manual" });
  const answers = await Promise.all(Array.from({ length: 300 }, (_, n) => ana.say(`${n}`)));
  expect(answers.slice(0, 100).every(({ type }) => type === "ack")).toBe(true);
  expect(new Set(answers.map(({ code }) => code))).toEqual(new Set([undefined, "rate_limited"]));
  expect(ana.all({ type: "message" }).map(({ seq }) => seq)).toEqual(answers.flatMap(({ seq }) => seq ?? []));
});
