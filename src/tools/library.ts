export interface Passage {
  /** A file's path within its collection, or a URL without its query. Never a path of the machine. */
  source: string;
  /** From 1, in a PDF. */
  page?: number;
  text: string;
}

/** The operator's collections of documents. Nothing is loaded until it is needed. */
export interface Library {
  /** Says why these collections cannot be had, if they cannot. Quick: it indexes nothing. */
  check(collections: string[]): Promise<string | undefined>;
  /** Indexes what has changed. Calls that overlap share the work. */
  prepare(collections: string[]): Promise<void>;
  /** The best few passages, best first; none where nothing is relevant. Prepares a collection on its first use. */
  search(collections: string[], query: string, signal: AbortSignal): Promise<Passage[]>;
  close(): Promise<void>;
}
