import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  Kysely,
  Migrator,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDriver,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type SqliteStatement,
} from "kysely";
import Database from "libsql";
import { Refusal } from "../protocol/errors.js";
import { MIGRATIONS, type Tables } from "./schema.js";

const BUSY_TIMEOUT_MS = 5000;

export async function openSqlite(path: string): Promise<Kysely<Tables>> {
  let file: Database.Database | undefined;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    file = new Database(path);
    file.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
    refuseIfNewer(file);
    // FULL syncs at each commit, so an acknowledged message survives a power cut as well as a crash.
    file.exec("pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on");
    // What is deleted is overwritten, not left in free pages.
    file.exec("pragma secure_delete = on");
    const db = new Kysely<Tables>({ dialect: dialectFor(file) });
    const { error } = await new Migrator({
      db,
      provider: { getMigrations: async () => MIGRATIONS },
    }).migrateToLatest();
    if (error) throw error;
    return db;
  } catch (error) {
    file?.close();
    throw new Error(`Cannot open the database ${path}: ${(error as Error).message}`);
  }
}

/** Runs before anything is written, so that a newer version finds its database as it left it. */
function refuseIfNewer(file: Database.Database): void {
  if (file.prepare("select 1 from sqlite_master where name = 'kysely_migration'").all().length === 0) return;
  const applied = file.prepare("select name from kysely_migration").all() as { name: string }[];
  if (applied.some(({ name }) => !Object.hasOwn(MIGRATIONS, name))) {
    throw new Error(
      "a newer version of Roundtable wrote it. Upgrade, or set ROUNDTABLE_DATA_DIR to another folder.",
    );
  }
}

function dialectFor(file: Database.Database): Dialect {
  return {
    createDriver: () => new WriteLockingDriver({ database: withPreparedOnce(file) }),
    createAdapter: () => new AtomicMigrations(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
}

/** A transaction that read first could not wait for another process's write; one that locks first can. */
class WriteLockingDriver extends SqliteDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin immediate"));
  }
}

/** In a transaction, a migration is never left half done, and two processes that start together run it once. */
class AtomicMigrations extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

/** The store uses a few dozen statements. Preparing each call's anew costs time and native memory. */
function withPreparedOnce(file: Database.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    get inTransaction() {
      return file.inTransaction;
    },
    close: () => file.close(),
    prepare(sql) {
      const statement = statements.get(sql) ?? refusingOnFault(file.prepare(sql) as SqliteStatement);
      statements.set(sql, statement);
      return statement;
    },
  };
}

/** A full, failing or locked disk is no bug of ours, and whoever asked is told so. */
function refusingOnFault(statement: SqliteStatement): SqliteStatement {
  const guarded = <Result>(run: () => Result): Result => {
    try {
      return run();
    } catch (error) {
      const { code = "", message } = error as NodeJS.ErrnoException;
      if (!/^SQLITE_(FULL|IOERR|BUSY|READONLY|CANTOPEN)/.test(code)) throw error;
      throw new Refusal(
        "storage_failed",
        `The database cannot be written (${message}). The disk may be full.`,
      );
    }
  };
  return {
    reader: statement.reader,
    all: (values) => guarded(() => statement.all(values)),
    run: (values) => guarded(() => statement.run(values)),
    iterate: (values) => statement.iterate(values),
  };
}
