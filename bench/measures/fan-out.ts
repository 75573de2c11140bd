import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { Child } from "../support/child.js";
import { OURS } from "../support/contenders.js";
import type { Provider } from "../support/provider.js";
import { Delays, type Panel } from "../support/results.js";
import { Roundtable } from "../support/roundtable.js";
import type { Job } from "../support/table.js";

const CLIENTS = 1000;
/** Timing every client would take a core, and the delays would be the bench's own. */
const TIMED_ONE_IN = 10;
const TILDE = 0x7e;
const SCRIPT = { turns: 1, chunks: 2000, chunkMs: 5, stamped: true };
/** Lets the last arrivals be announced before the meter starts. */
const SETTLE_MS = 300;

interface Cost {
  seconds: number;
  p99: number;
}

/** The server's CPU from the request for a reply until every client has all of it. */
async function relay(
  server: Child,
  connect: () => Promise<WebSocket>,
  begin: () => Promise<unknown>,
): Promise<Cost> {
  const sockets: WebSocket[] = [];
  while (sockets.length < CLIENTS) sockets.push(await connect());
  await sleep(SETTLE_MS);
  const delays = new Delays();
  const hearAll = (socket: WebSocket, index: number): Promise<void> =>
    new Promise((resolve, reject) => {
      let tokens = 0;
      socket.on("close", () => reject(new Error(`A client was dropped after ${tokens} tokens.`)));
      socket.on("message", (frame: Buffer) => {
        if (tokens === SCRIPT.chunks) return;
        if (index % TIMED_ONE_IN === TIMED_ONE_IN - 1) delays.add(String(frame));
        for (let at = 0; at < frame.length; at++) if (frame[at] === TILDE) tokens++;
        if (tokens === SCRIPT.chunks) resolve();
      });
    });
  const before = await server.usage();
  await Promise.all([...sockets.map(hearAll), begin()]);
  const after = await server.usage();
  for (const socket of sockets) socket.terminate();
  return { seconds: (after.cpuMs - before.cpuMs) / 1000, p99: delays.p99 };
}

async function throughRoundtable(provider: Provider, job: Job): Promise<Cost> {
  const server = await Roundtable.start(provider);
  const id = await server.create(job);
  return relay(
    server.child,
    () => server.watch(id),
    () => server.begin(id),
  ).finally(() => server.stop());
}

async function throughSocketIo(job: Job, ...flags: string[]): Promise<Cost> {
  const server = Child.typescript("peers/socket-io.ts", ...flags);
  const url = await server.line();
  // Socket.IO's own client is heavier than ours, and would add to its delays. In its protocol, 40 joins and 2 pings.
  const connect = async (): Promise<WebSocket> => {
    const socket = new WebSocket(`${url}/socket.io/?EIO=4&transport=websocket`);
    await once(socket, "message");
    socket.send("40");
    await once(socket, "message");
    return socket.on(
      "message",
      (data: Buffer) => data.length === 1 && String(data) === "2" && socket.send("3"),
    );
  };
  return relay(server, connect, () => server.ask(job)).finally(() => server.stop());
}

export async function fanOut(provider: Provider): Promise<Panel> {
  const job = await provider.job(SCRIPT);
  const ours = await throughRoundtable(provider, job);
  const theirs = await throughSocketIo(job);
  const merged = await throughSocketIo(job, "--merged");
  const costs = { [OURS]: ours, "Socket.IO": theirs, "Socket.IO, with merging added": merged };
  return {
    title: "Server CPU for 2,000 tokens to 1,000 clients (lower is better)",
    unit: "s",
    rows: Object.entries(costs).map(([name, { seconds, p99 }]) => ({
      name,
      value: seconds,
      note: `${(seconds / theirs.seconds).toFixed(2)} of Socket.IO's; 99% of tokens within ${p99} ms`,
    })),
    targets: [
      { claim: "at most a fifth of Socket.IO's", met: ours.seconds <= theirs.seconds / 5 },
      { claim: "99% of tokens within 100 ms", met: ours.p99 <= 100 },
    ],
  };
}
