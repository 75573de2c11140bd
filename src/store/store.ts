import { createHash } from "node:crypto";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Kysely } from "kysely";
import type { SessionEvent, Status } from "../protocol/events.js";
import { type OwnedLog, OwnershipLost, type Receipt } from "./log.js";
import type { Tables } from "./schema.js";
import { openSqlite } from "./sqlite.js";

export const LEASE_MS = 10_000;

/** Rows in one insert: well below SQLite's limit on bound values. */
const INSERT_ROWS = 20;

/** Sessions and their logs. Whoever holds a session's `OwnedLog` is its only writer. */
export class Store {
  private constructor(private readonly db: Kysely<Tables>) {}

  static async open(dataDir: string): Promise<Store> {
    return new Store(await openSqlite(join(dataDir, "roundtable.db")));
  }

  close(): Promise<void> {
    return this.db.destroy();
  }

  /** Stores a new session with its first events, owned by `owner`. */
  async create(
    session: { name: string | null; status: Status },
    events: SessionEvent[],
    owner: string,
  ): Promise<OwnedLog> {
    const { session_id: id, at } = events[0] as SessionEvent;
    await this.db.transaction().execute(async (trx) => {
      const row = { ...session, id, last_seq: events.length, created_at: at, updated_at: at };
      await trx
        .insertInto("sessions")
        .values({ ...row, epoch: 1, owner, lease_until: Date.now() + LEASE_MS })
        .execute();
      await insertEvents(trx, events);
    });
    return new FencedLog(this.db, id, 1);
  }

  /** Takes a session over, unless another owner's lease is running and `isDead` does not know that owner for dead. */
  claim(
    id: string,
    owner: string,
    isDead: (owner: string) => boolean,
  ): Promise<OwnedLog | "busy" | "missing"> {
    return this.db.transaction().execute(async (trx) => {
      const row = await trx.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirst();
      if (!row) return "missing";
      if (row.owner !== null && row.owner !== owner && row.lease_until > Date.now() && !isDead(row.owner))
        return "busy";
      const epoch = row.epoch + 1;
      await trx
        .updateTable("sessions")
        .set({ epoch, owner, lease_until: Date.now() + LEASE_MS })
        .where("id", "=", id)
        .execute();
      return new FencedLog(this.db, id, epoch);
    });
  }

  /** Extends every lease of this owner, and gives the sessions that are still its own. */
  async renew(owner: string): Promise<Set<string>> {
    const rows = await this.db
      .updateTable("sessions")
      .set({ lease_until: Date.now() + LEASE_MS })
      .where("owner", "=", owner)
      .returning("id")
      .execute();
    return new Set(rows.map(({ id }) => id));
  }

  async release(id: string, owner: string): Promise<void> {
    await this.db
      .updateTable("sessions")
      .set({ owner: null })
      .where("id", "=", id)
      .where("owner", "=", owner)
      .execute();
  }

  async events(id: string, after: number, limit: number): Promise<SessionEvent[]> {
    const rows = await this.db
      .selectFrom("events")
      .select("body")
      .where("session_id", "=", id)
      .where("seq", ">", after)
      .orderBy("seq")
      .limit(limit)
      .execute();
    return rows.map(({ body }) => JSON.parse(body) as SessionEvent);
  }
}

class FencedLog implements OwnedLog {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly id: string,
    private readonly epoch: number,
  ) {}

  async append(events: SessionEvent[], status: Status, receipt?: Receipt): Promise<void> {
    // SQLite writes block. Without this, one client's burst of commands would run before any other's I/O.
    await setImmediate();
    const last = events.at(-1);
    return this.db.transaction().execute(async (trx) => {
      const { numUpdatedRows } = await trx
        .updateTable("sessions")
        .set({ status, last_seq: last?.seq, updated_at: last?.at })
        .where("id", "=", this.id)
        .where("epoch", "=", this.epoch)
        .executeTakeFirstOrThrow();
      if (numUpdatedRows === 0n) throw new OwnershipLost();
      await insertEvents(trx, events);
      if (!receipt) return;
      const hashes = { key_hash: sha256(receipt.key), body_hash: sha256(receipt.body) };
      await trx
        .insertInto("receipts")
        .values({ session_id: this.id, ...hashes, seq: receipt.seq ?? null })
        .execute();
    });
  }

  async findReceipt(key: string, body: string): Promise<{ sameBody: boolean; seq?: number } | undefined> {
    const row = await this.db
      .selectFrom("receipts")
      .select(["body_hash", "seq"])
      .where("session_id", "=", this.id)
      .where("key_hash", "=", sha256(key))
      .executeTakeFirst();
    return row && { sameBody: row.body_hash === sha256(body), seq: row.seq ?? undefined };
  }
}

async function insertEvents(db: Kysely<Tables>, events: SessionEvent[]): Promise<void> {
  for (let start = 0; start < events.length; start += INSERT_ROWS) {
    const rows = events.slice(start, start + INSERT_ROWS).map((event) => ({
      session_id: event.session_id,
      seq: event.seq,
      body: JSON.stringify(event),
    }));
    await db.insertInto("events").values(rows).execute();
  }
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
