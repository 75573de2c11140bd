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
  readonly epoch: number;
  /**
   * Stores all of it or none after event `lastSeq`, with the status that the log then folds to. Rejects with
   * `OwnershipLost` once another process has claimed the session, or if the log does not end at `lastSeq`.
   */
  append(lastSeq: number, events: SessionEvent[], status: Status, receipt?: Receipt): Promise<void>;
  /** What became of an earlier command under this key, if there was one. */
  findReceipt(receipt: Receipt): Promise<{ sameBody: boolean; seq?: number } | undefined>;
}

export class OwnershipLost extends Error {}
