import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import Database from "libsql";

/** With TEST_STORE=postgres, each data folder stands for a database on the Postgres that `postgres-pass.ts` starts. */
export const ON_POSTGRES = process.env.TEST_STORE === "postgres";

const made = new Set();
let asker = null;

/** Waits for a thread's answer, so that a test can look at either database without letting anything else happen. */
function askPostgres(url, sql, values = []) {
  if (!asker) {
    const [{ port1, port2 }, done] = [new MessageChannel(), new Int32Array(new SharedArrayBuffer(4))];
    const options = { workerData: { port: port2, done }, transferList: [port2], execArgv: [] };
    new Worker(new URL("postgres-thread.mjs", import.meta.url), options).unref();
    asker = { port: port1, done };
  }
  Atomics.store(asker.done, 0, 0);
  asker.port.postMessage({ url, sql, values });
  while (Atomics.load(asker.done, 0) === 0) {
    if (Atomics.wait(asker.done, 0, 0, 30_000) === "timed-out") throw new Error(`No answer to: ${sql}`);
  }
  const { rows, error } = receiveMessageOnPort(asker.port).message;
  if (error) throw new Error(error);
  return rows;
}

export function postgresFor(dataDir) {
  if (!ON_POSTGRES) return undefined;
  const name = `folder_${createHash("sha256").update(resolve(dataDir)).digest("hex").slice(0, 16)}`;
  if (!made.has(name)) askPostgres(process.env.TEST_POSTGRES_URL, `create database ${name}`);
  made.add(name);
  return new URL(name, process.env.TEST_POSTGRES_URL).href;
}

export function dropDatabases() {
  for (const name of made) askPostgres(process.env.TEST_POSTGRES_URL, `drop database ${name} with (force)`);
  made.clear();
}

/** Placeholders, and the triggers with which tests make a write fail. */
function inPostgresWords(sql) {
  let place = 0;
  return sql
    .replaceAll("?", () => `$${++place}`)
    .replace(/^drop trigger (\w+)/, "drop function $1 cascade")
    .replace(
      /^create trigger (\w+) (.*) begin select raise\(abort, '(\w+)'\); end/,
      `create function $1() returns trigger language plpgsql as 'begin raise ''$3''; end';
      create trigger $1 $2 for each row execute function $1()`,
    );
}

/** Runs one statement on a data folder's database, from outside the product. */
export function query(dataDir, sql, ...values) {
  if (ON_POSTGRES) return askPostgres(postgresFor(dataDir), inPostgresWords(sql), values);
  return querySqlite(dataDir, sql, ...values);
}

export function querySqlite(dataDir, sql, ...values) {
  const db = new Database(`${dataDir}/roundtable.db`);
  try {
    db.exec("pragma busy_timeout = 5000");
    const statement = db.prepare(sql);
    return statement.reader ? statement.all(values) : statement.run(values);
  } finally {
    db.close();
  }
}

export const storedEvents = (dataDir, id) =>
  query(dataDir, "select body from events where session_id = ? order by seq", id).map(({ body }) =>
    JSON.parse(body),
  );

/** Every byte of SQLite's files, or every row in Postgres. */
export function everythingStored(dataDir) {
  if (ON_POSTGRES) return query(dataDir, "select schema_to_xml('public', true, false, '') as rows")[0].rows;
  return readdirSync(dataDir)
    .map((file) => readFileSync(`${dataDir}/${file}`, "latin1"))
    .join("\n");
}
