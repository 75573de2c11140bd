import {
  type DataTypeNode,
  Kysely,
  PostgresDialect,
  type PostgresPoolClient,
  PostgresQueryCompiler,
} from "kysely";
import pg from "pg";
import { Refusal } from "../protocol/errors.js";
import type { Tables } from "./schema.js";

const CONNECTIONS = 10;
const CONNECT_MS = 5000;
const STATEMENT_MS = 10_000;
/** How long a process that froze in a transaction keeps its locks. */
const IDLE_IN_TRANSACTION_MS = 5000;

/** A lost connection, a rollback by the server, a lack of resources, a shutdown or timeout, a standby. */
const PASSING = /^(08|40|53|57|25P0[34]|25006|55P03)/;
const DISK_FAULT = /^(53100|58030)/;

/** `patient` is for work on whole tables, which takes as long as it takes. */
export function connect(url: string, { patient = false } = {}): Kysely<Tables> {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: "roundtable",
    max: CONNECTIONS,
    keepAlive: true,
    allowExitOnIdle: true,
    connectionTimeoutMillis: CONNECT_MS,
    types: { getTypeParser: (type: number) => PARSERS[type] ?? pg.types.getTypeParser(type) },
    ...(!patient && {
      idle_in_transaction_session_timeout: IDLE_IN_TRANSACTION_MS,
      statement_timeout: STATEMENT_MS,
      // For a server that does not even answer that the time is up.
      query_timeout: STATEMENT_MS + 2000,
    }),
  });
  // A broken connection fails the query that is on it, or the next. Unheard, it would also end the process.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  const acquire = (): Promise<PostgresPoolClient> =>
    pool.connect().then(guarded, (error: unknown) => Promise.reject(unavailable(error)));
  return new Kysely({ dialect: new BytewiseDialect({ pool: { connect: acquire, end: () => pool.end() } }) });
}

/** Text cannot hold NUL or half a surrogate pair. They are stored as U+FFFF, a noncharacter, and their number. */
function escaped(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(escaped);
  if (typeof value !== "string") return value;
  return value.replace(
    /[\0\uffff\p{Cs}]/gu,
    (unit) => `\uffff${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const PARSERS: Record<number, (text: string) => unknown> = {
  [pg.types.builtins.INT8]: Number,
  [pg.types.builtins.TEXT]: (text) =>
    text.replace(/\uffff([0-9a-f]{4})/g, (_, unit) => String.fromCharCode(Number.parseInt(unit, 16))),
};

function guarded(client: pg.PoolClient): PostgresPoolClient {
  let fault: Refusal | undefined;
  const query = async (text: string, values: unknown[]): Promise<unknown> => {
    // The rollback that follows a fault must not wait on the same dead connection. Closing it rolls back.
    if (fault) throw fault;
    try {
      return await client.query(text, values.map(escaped));
    } catch (error) {
      fault = refusalFor(error);
      throw fault ?? error;
    }
  };
  return { query: query as PostgresPoolClient["query"], release: () => client.release(fault) };
}

function refusalFor(error: unknown): Refusal | undefined {
  if (!(error instanceof pg.DatabaseError)) return unavailable(error);
  if (DISK_FAULT.test(error.code ?? "")) {
    const refusal = new Refusal("storage_failed", "The database cannot be written. Its disk may be full.");
    return Object.assign(refusal, { cause: error });
  }
  return PASSING.test(error.code ?? "") ? unavailable(error) : undefined;
}

/** The cause names hosts and users, which are not for clients to see. */
function unavailable(cause: unknown): Refusal {
  return Object.assign(new Refusal("unavailable", "The database cannot be reached. Try again."), { cause });
}

/** Text columns compare by bytes, as in SQLite, whatever the database's locale. */
class BytewiseCompiler extends PostgresQueryCompiler {
  protected override visitDataType(node: DataTypeNode): void {
    super.visitDataType(node);
    if (node.dataType === "text") this.append(' collate "C"');
  }
}

class BytewiseDialect extends PostgresDialect {
  override createQueryCompiler(): BytewiseCompiler {
    return new BytewiseCompiler();
  }
}
