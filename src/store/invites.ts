import type { Kysely } from "kysely";
import { sha256 } from "./fenced-log.js";
import type { Tables } from "./schema.js";

export type Invite = Omit<Tables["invites"], "token_hash">;

const COLUMNS = ["id", "session_id", "role", "name", "issued_by", "expires_at", "revoked_at"] as const;

/** Invites by the hash of their token. The token itself is never stored. */
export class InviteStore {
  constructor(private readonly db: Kysely<Tables>) {}

  async add(invite: Invite, token: string): Promise<void> {
    await this.db
      .insertInto("invites")
      .values({ ...invite, token_hash: sha256(token) })
      .execute();
  }

  byToken(token: string): Promise<Invite | undefined> {
    return this.db
      .selectFrom("invites")
      .select(COLUMNS)
      .where("token_hash", "=", sha256(token))
      .executeTakeFirst();
  }

  ofSession(id: string): Promise<Invite[]> {
    return this.db
      .selectFrom("invites")
      .select(COLUMNS)
      .where("session_id", "=", id)
      .orderBy("expires_at")
      .orderBy("id")
      .execute();
  }

  /** Revokes an invite and those that its holder made. */
  async revoke(id: string, at: string): Promise<void> {
    await this.db
      .updateTable("invites")
      .set({ revoked_at: at })
      .where((row) => row.or([row("id", "=", id), row("issued_by", "=", id)]))
      .where("revoked_at", "is", null)
      .execute();
  }
}
