export interface IndexedDocument {
  name: string;
  /** Quick to get, and different whenever the content may be. */
  stamp: string;
  hash: string;
  /** What made its vectors, if it has any. */
  model: string | null;
  /** Why it has no passages, or lacks some. */
  problem: string | null;
}

export interface NewPassage {
  page?: number;
  text: string;
  /** What keywords are matched against, with spaces between words in every script. */
  words: string;
  vector?: Float32Array;
}

export interface Hit {
  id: number;
  shelf: string;
  name: string;
  page?: number;
  text: string;
  /** Higher is better. */
  score: number;
}

/**
 * Passages of documents, by keyword and by vector. A shelf is the documents of one file, folder or URL.
 * All of it can be made again from the documents, so it is rebuilt and never migrated.
 */
export interface PassageIndex {
  /** What a shelf holds. A shelf that nobody has asked this of for 90 days may be emptied. */
  documents(shelf: string): Promise<IndexedDocument[]>;
  /** How many of a shelf's documents have passages. */
  searchable(shelf: string): Promise<number>;
  /** Adds or replaces a document, all or nothing. */
  put(shelf: string, document: IndexedDocument, passages: NewPassage[]): Promise<void>;
  restamp(shelf: string, name: string, stamp: string): Promise<void>;
  remove(shelf: string, name: string): Promise<void>;
  /** Passages with any of the words, best first. A word is only ever text, never an operator. */
  matching(shelves: string[], words: string[], limit: number): Promise<Hit[]>;
  /** Of the passages that `model` embedded, the nearest first. The score is the cosine. */
  nearest(shelves: string[], model: string, vector: Float32Array, limit: number): Promise<Hit[]>;
}
