import { workerData } from "node:worker_threads";
import pg from "pg";

const { port, done } = workerData;
const pools = new Map();
pg.types.setTypeParser(pg.types.builtins.INT8, Number);

port.on("message", async ({ url, sql, values }) => {
  if (!pools.has(url))
    pools.set(
      url,
      new pg.Pool({ connectionString: url, idleTimeoutMillis: 1000 }).on("error", () => {}),
    );
  try {
    port.postMessage({ rows: (await pools.get(url).query(sql, values)).rows });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
});
