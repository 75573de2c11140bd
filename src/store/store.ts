import { join } from "node:path";
import { type Kysely, sql } from "kysely";
import type { SessionEvent, Status } from "../protocol/events.js";
import { Counters } from "./counters.js";
import { FencedLog, findReceipt, insert } from "./fenced-log.js";
import { Firings, hasFiredBefore } from "./firings.js";
import { InviteStore } from "./invites.js";
import type { OwnedLog, Receipt } from "./log.js";
import type { PassageIndex } from "./passage-index.js";
import { SqlitePassages } from "./passage-sqlite.js";
import type { Tables } from "./schema.js";
import { openSqlite } from "./sqlite.js";

export const LEASE_MS = 10_000;
const IDS_A_QUERY = 1000;

const SUMMARY = ["id", "name", "status", "last_seq", "created_at", "updated_at"] as const;
export type SessionSummary = Pick<Tables["sessions"], (typeof SUMMARY)[number]>;

/** How far a log has come, and under which claim. */
export type Head = Pick<Tables["sessions"], "id" | "epoch" | "last_seq">;

/** One process, as the sessions that it drives know it. */
export interface Owner {
  id: string;
  /** Whether another owner is known to be gone, so that its lease need not be waited out. */
  outlived(other: string): boolean;
}

function isFree(
  { owner, lease_until }: Pick<Tables["sessions"], "owner" | "lease_until">,
  to: Owner,
): boolean {
  return owner === null || owner === to.id || lease_until <= Date.now() || to.outlived(owner);
}

/** Sessions and their logs. Whoever holds a session's `OwnedLog` is its only writer; anyone may read. */
export class Store {
  readonly invites: InviteStore;
  readonly counters: Counters;
  readonly firings: Firings;
  readonly passages: PassageIndex;

  private constructor(private readonly db: Kysely<Tables>) {
    this.invites = new InviteStore(db);
    this.counters = new Counters(db);
    this.firings = new Firings(db);
    this.passages = new SqlitePassages(db);
  }

  static async open(dataDir: string): Promise<Store> {
    return new Store(await openSqlite(join(dataDir, "roundtable.db")));
  }

  close(): Promise<void> {
    return this.db.destroy();
  }

  /** Stores a new session with its first events, unless the receipt shows that it has been stored already. */
  create(
    session: Pick<SessionSummary, "id" | "name" | "status" | "created_at">,
    events: SessionEvent[],
    owner: Owner,
    receipt?: Receipt,
  ): Promise<OwnedLog | { sameBody: boolean }> {
    return this.db.transaction().execute(async (trx) => {
      if (receipt && (await hasFiredBefore(trx, session.id))) return { sameBody: true };
      const earlier = receipt && (await findReceipt(trx, session.id, receipt));
      if (earlier) return earlier;
      const row = { ...session, last_seq: events.length, updated_at: session.created_at };
      await trx
        .insertInto("sessions")
        .values({ ...row, epoch: 1, owner: owner.id, lease_until: Date.now() + LEASE_MS })
        .execute();
      await insert(trx, session.id, events, receipt);
      return new FencedLog(this.db, session.id, 1);
    });
  }

  claim(id: string, owner: Owner): Promise<OwnedLog | "busy" | "missing"> {
    return this.ifFree(id, owner, async (trx, epoch) => {
      const claimed = { epoch: epoch + 1, owner: owner.id, lease_until: Date.now() + LEASE_MS };
      await trx.updateTable("sessions").set(claimed).where("id", "=", id).execute();
      return new FencedLog(this.db, id, claimed.epoch);
    });
  }

  /** Removes every trace of a session, the copies in the write-ahead log included. */
  async erase(id: string, owner: Owner): Promise<"erased" | "busy" | "missing"> {
    const outcome = await this.ifFree(id, owner, async (trx) => {
      await trx.deleteFrom("sessions").where("id", "=", id).execute();
      return "erased" as const;
    });
    if (outcome === "erased") await sql`pragma wal_checkpoint(truncate)`.execute(this.db);
    return outcome;
  }

  /** Extends every lease of this owner, and gives the sessions that are still its own. */
  async renew(owner: Owner): Promise<Set<string>> {
    const rows = await this.db
      .updateTable("sessions")
      .set({ lease_until: Date.now() + LEASE_MS })
      .where("owner", "=", owner.id)
      .returning("id")
      .execute();
    return new Set(rows.map(({ id }) => id));
  }

  async release(id: string, owner: Owner): Promise<void> {
    await this.db
      .updateTable("sessions")
      .set({ owner: null })
      .where("id", "=", id)
      .where("owner", "=", owner.id)
      .execute();
  }

  /** The running sessions that this owner could claim. */
  async claimable(owner: Owner): Promise<string[]> {
    const rows = await this.db
      .selectFrom("sessions")
      .select(["id", "owner", "lease_until"])
      .where("status", "=", "running")
      .execute();
    return rows.filter((row) => isFree(row, owner)).map(({ id }) => id);
  }

  /** `day` is a date in UTC, as in 2030-01-31. */
  async spentOn(day: string): Promise<number> {
    const row = await this.db
      .selectFrom("spending")
      .select("cost_usd")
      .where("day", "=", day)
      .executeTakeFirst();
    return row?.cost_usd ?? 0;
  }

  summary(id: string): Promise<SessionSummary | undefined> {
    return this.db.selectFrom("sessions").select(SUMMARY).where("id", "=", id).executeTakeFirst();
  }

  /** Of those that exist. */
  async heads(ids: string[]): Promise<Head[]> {
    const heads: Head[] = [];
    for (let start = 0; start < ids.length; start += IDS_A_QUERY) {
      const some = ids.slice(start, start + IDS_A_QUERY);
      const query = this.db.selectFrom("sessions").select(["id", "epoch", "last_seq"]);
      heads.push(...(await query.where("id", "in", some).execute()));
    }
    return heads;
  }

  /** Newest first. */
  list(page: {
    limit: number;
    status?: Status;
    before?: Pick<SessionSummary, "created_at" | "id">;
  }): Promise<SessionSummary[]> {
    const { limit, status, before } = page;
    let query = this.db
      .selectFrom("sessions")
      .select(SUMMARY)
      .orderBy("created_at", "desc")
      .orderBy("id", "desc")
      .limit(limit);
    if (status) query = query.where("status", "=", status);
    if (before)
      query = query.where((row) =>
        row(row.refTuple("created_at", "id"), "<", row.tuple(before.created_at, before.id)),
      );
    return query.execute();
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

  private ifFree<Result>(
    id: string,
    owner: Owner,
    work: (trx: Kysely<Tables>, epoch: number) => Promise<Result>,
  ): Promise<Result | "busy" | "missing"> {
    return this.db.transaction().execute(async (trx) => {
      const row = await trx
        .selectFrom("sessions")
        .select(["epoch", "owner", "lease_until"])
        .where("id", "=", id)
        .executeTakeFirst();
      if (!row) return "missing";
      return isFree(row, owner) ? work(trx, row.epoch) : "busy";
    });
  }
}
