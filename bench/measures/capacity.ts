import assert from "node:assert/strict";
import { WebSocket } from "ws";
import { OURS } from "../support/contenders.js";
import type { Provider } from "../support/provider.js";
import { Delays, type Panel } from "../support/results.js";
import { follow, Roundtable } from "../support/roundtable.js";
import { TOPIC } from "../support/table.js";

const HOLDING = 5000;
const STREAMING = 200;
const OPENED_AT_ONCE = 25;
const SCRIPT = { turns: 3, chunks: 120, chunkMs: 33, decideMs: 400, firstTokenMs: 400, stamped: true };
const LIMIT_MB = 500;

export async function capacity(provider: Provider): Promise<Panel> {
  const server = await Roundtable.start(provider);
  const peakMb = async (): Promise<number> => (await server.child.usage()).peakMb;
  const sockets: WebSocket[] = [];
  const emptyMb = await peakMb();

  const hold = await provider.job({ ...SCRIPT, turns: 0, decideMs: 0 });
  const openHolding = async (): Promise<void> => {
    const socket = server.connect(await server.create(hold, TOPIC));
    sockets.push(socket);
    await follow(socket);
  };
  while (sockets.length < HOLDING) await Promise.all(Array.from({ length: OPENED_AT_ONCE }, openHolding));
  const holdingMb = await peakMb();

  const talk = await provider.job(SCRIPT);
  const delays = new Delays();
  const speaking = new Set<string>();
  let atOnce = 0;
  const stream = async (id: string, socket: WebSocket): Promise<void> => {
    const ended = follow(socket, ({ type, text }) => {
      if (type === "complete") speaking.delete(id);
      if (type !== "token") return;
      delays.add(text);
      atOnce = Math.max(atOnce, speaking.add(id).size);
    });
    await Promise.all([ended, server.begin(id)]);
  };
  const waiting = new Map<string, WebSocket>();
  while (waiting.size < STREAMING) {
    const id = await server.create(talk);
    waiting.set(id, await server.watch(id));
  }
  await Promise.all([...waiting].map(([id, socket]) => stream(id, socket)));
  sockets.push(...waiting.values());
  const fullMb = await peakMb();

  assert.equal(delays.count, STREAMING * SCRIPT.turns * SCRIPT.chunks, "Tokens were lost");
  assert.ok(
    sockets.every(({ readyState }) => readyState === WebSocket.OPEN),
    "A client was dropped",
  );
  for (const socket of sockets) socket.terminate();
  await server.stop();
  return {
    title: "Peak memory of one process",
    unit: "MB",
    rows: [
      { name: `${OURS}, just started`, value: emptyMb },
      { name: `${OURS}, 5,000 holding`, value: holdingMb },
      {
        name: `${OURS}, those and 200 streaming`,
        value: fullMb,
        note: `${atOnce} at once; 99% of tokens within ${delays.p99} ms`,
      },
    ],
    targets: [
      { claim: `${STREAMING} streaming at once`, met: atOnce === STREAMING },
      { claim: `under ${LIMIT_MB} MB`, met: fullMb < LIMIT_MB },
    ],
  };
}
