import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import pg from "pg";
import type { WebSocket } from "ws";
import { startPostgres, startRedis } from "../../test/support/services.js";
import type { Provider } from "../support/provider.js";
import { Delays, figure, type Panel } from "../support/results.js";
import { follow, Roundtable } from "../support/roundtable.js";

const NODES = 3;
const SESSIONS = 30;
const SCRIPT = { turns: 5, chunks: 120, chunkMs: 33, decideMs: 400, firstTokenMs: 400, stamped: true };
const WARM_UP = { ...SCRIPT, turns: 3, chunks: 30, chunkMs: 5 };
const CLOCK_TICK_MS = 10;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Sessions made and begun through the first server, each with a client on every one. Gives each client's delays. */
async function talk(
  servers: Roundtable[],
  provider: Provider,
  script = SCRIPT,
  midway = async (): Promise<void> => {},
) {
  const [first] = servers as [Roundtable];
  const job = await provider.job(script);
  const clients: { id: string; server: Roundtable; socket: WebSocket; delays: Delays }[] = [];
  for (let count = 0; count < SESSIONS; count++) {
    const id = await first.create(job);
    for (const server of servers)
      clients.push({ id, server, socket: await server.watch(id), delays: new Delays() });
  }
  const ended = clients.map(({ socket, delays }) =>
    follow(socket, ({ type, text }) => type === "token" && delays.add(text)),
  );
  for (const id of new Set(clients.map((client) => client.id))) await first.begin(id);
  await Promise.all([midway(), ...ended]);
  for (const { socket } of clients) socket.terminate();
  return clients;
}

export async function cluster(provider: Provider): Promise<Panel> {
  const single = await Roundtable.start(provider);
  const thrice = Array.from({ length: NODES }, () => single);
  await talk(thrice, provider, WARM_UP);
  const alone = Delays.of((await talk(thrice, provider)).map(({ delays }) => delays)).p99;
  await single.stop();

  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  const env = { ROUNDTABLE_DATABASE_URL: postgres.url, ROUNDTABLE_REDIS_URL: redis.url };
  const nodes = await Promise.all(thrice.map(() => Roundtable.start(provider, env)));
  const [db, cache] = [new pg.Client(postgres.url), new Redis(redis.url)];
  await db.connect();
  const rows = async (query: string): Promise<Record<string, string>[]> => (await db.query(query)).rows;
  const meters = async (): Promise<Record<"nodes" | "postgres" | "redis" | "bytes", number>> => {
    const usage = await Promise.all(nodes.map(({ child }) => child.usage()));
    const backends = await rows("select pid from pg_stat_activity");
    const cpu = await cache.info("cpu");
    return {
      nodes: sum(usage.map(({ cpuMs }) => cpuMs)),
      // With its parent's, which takes over the count of a backend that has exited.
      postgres: sum([...backends.map(({ pid }) => pid), statOf(backends[0]?.pid)[1]].map(cpuMsOf)),
      redis:
        1000 *
        sum([...cpu.matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)].map(([, seconds]) => Number(seconds))),
      bytes: Number((await rows("select pg_total_relation_size('events') as size"))[0]?.size),
    };
  };

  try {
    await talk(nodes, provider, WARM_UP);
    const before = await meters();
    const owners = new Map<string, number>();
    const clients = await talk(nodes, provider, SCRIPT, async () => {
      for (const { id = "", owner = "" } of await rows(
        "select id, owner from sessions where status = 'running'",
      ))
        owners.set(id, JSON.parse(owner).pid);
    });
    const after = await meters();
    const away = clients.filter(({ id, server }) => owners.get(id) !== server.child.pid);
    const across = Delays.of(away.map(({ delays }) => delays)).p99;
    const spread = nodes.map(({ child }) => [...owners.values()].filter((pid) => pid === child.pid).length);
    const perTurn = (key: keyof typeof before): string =>
      figure((after[key] - before[key]) / (SESSIONS * SCRIPT.turns));

    const cost = `nodes ${perTurn("nodes")} ms, Postgres ${perTurn("postgres")} ms, Redis ${perTurn("redis")} ms`;
    console.log(`A turn with three clients costs: ${cost} of CPU; ${perTurn("bytes")} bytes in Postgres.`);
    return {
      title: "Delay of a token, 99th percentile (lower is better)",
      unit: "ms",
      rows: [
        { name: "Roundtable, one process", value: alone },
        {
          name: "Roundtable, client on another node",
          value: across,
          note: `sessions a node: ${spread.join(", ")}`,
        },
      ],
      targets: [
        { claim: "under 50 ms added", met: across - alone < 50 },
        {
          claim: "each node within a quarter of its share",
          met: spread.every((count) => Math.abs((count * NODES) / SESSIONS - 1) <= 0.25),
        },
      ],
    };
  } finally {
    await Promise.all([...nodes.map((node) => node.stop()), db.end(), cache.quit()]);
    await Promise.all([postgres.close(), redis.close()]);
  }
}

/** The fields of /proc/PID/stat from the state on. */
function statOf(pid?: string): string[] {
  return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
}

function cpuMsOf(pid?: string): number {
  return CLOCK_TICK_MS * sum(statOf(pid).slice(11, 15).map(Number));
}
