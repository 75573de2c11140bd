import type { SessionEvent, Status } from "../protocol/events.js";

/** Proof that a command with an id was applied. */
export interface Receipt {
  /** Who sent it, and its id. */
  key: string;
  body: string;
  seq?: number;
}

/** One session's log, as its owner writes to it. */
export interface OwnedLog {
  /**
   * Stores all of it or none, with the status that the log then folds to. Rejects with `OwnershipLost` once
   * another process has claimed the session.
   */
  append(events: SessionEvent[], status: Status, receipt?: Receipt): Promise<void>;
  /** What became of an earlier command under this key, if there was one. */
  findReceipt(key: string, body: string): Promise<{ sameBody: boolean; seq?: number } | undefined>;
}

export class OwnershipLost extends Error {}
