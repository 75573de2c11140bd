import { type Kysely, type RawBuilder, sql } from "kysely";
import { Refusal } from "../protocol/errors.js";
import type { Hit, NewPassage } from "./passage-index.js";
import { SqlPassages } from "./passage-sql.js";
import type { Tables } from "./schema.js";

const NO_PGVECTOR =
  "Knowledge is searched by keywords alone, since the database lacks pgvector. Install it on the Postgres " +
  "server, run `create extension vector` in this database as a superuser, and restart Roundtable.";

/** Vectors are plain arrays, so the tables need no extension, and one that is installed later needs no rebuild. */
const SCHEMA = [
  `create table passage_documents (
    id bigint generated always as identity primary key, shelf text not null, name text not null,
    stamp text not null, hash text not null, model text, problem text, used_at bigint not null)`,
  `create table passages (
    id bigint generated always as identity primary key,
    document bigint not null references passage_documents on delete cascade,
    page integer, vector real[], text text not null, words tsvector not null)`,
  // A URL can be longer than a B-tree's key.
  "create index on passage_documents using hash (name)",
  "create index on passage_documents (shelf)",
  "create index on passage_documents (used_at)",
  "create index on passages (document)",
  "create index on passages using gin (words)",
];

/** Bare words, as FTS5 sees them. Postgres would keep accents, and read paths, tags and addresses as such. */
const bare = (text: string): string =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/(?<=\p{sc=Latin})\p{M}+/gu, "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, " ");

const arrayOf = (vector: Float32Array): string => `{${vector.join(",")}}`;

const shelved = (shelves: string[]): RawBuilder<unknown> =>
  sql`passages p join passage_documents d on d.id = p.document and d.shelf = any(${shelves})`;

/** Full-text search for keywords, and pgvector's cosine over every vector. */
export class PostgresPassages extends SqlPassages {
  #hasPgvector?: boolean;

  constructor(
    db: Kysely<Tables>,
    private readonly warn?: (line: string) => void,
  ) {
    super(db, SCHEMA);
  }

  /** `ts_rank` knows nothing of how rare a word is, so each word's rank is weighted as BM25 would weight it. */
  matching(shelves: string[], words: string[], limit: number): Promise<Hit[]> {
    return this.hits(sql`with found as (
        select p.id, ts_rank(p.words, term, 1) as rank, count(*) over (partition by term) as holders
        from (select distinct plainto_tsquery('english', word) as term
          from unnest(${words.map(bare)}::text[]) word) terms, ${shelved(shelves)}
        where p.words @@ term),
      total as materialized (select count(*)::float8 as size from ${shelved(shelves)})
      select id, sum(rank * ln(1 + (size - holders + 0.5) / (holders + 0.5))) as score
      from found, total group by id order by score desc, id limit ${limit}`);
  }

  async nearest(shelves: string[], model: string, vector: Float32Array, limit: number): Promise<Hit[]> {
    if (!(await this.#canCompare())) return [];
    // A vector of zeros has no direction, and Postgres sorts NaN above every number.
    const cosine = sql`coalesce(1 - nullif(p.vector::vector <=> ${arrayOf(vector)}::real[]::vector, 'NaN'), 0)`;
    return this.hits(sql`select p.id, ${cosine} as score from ${shelved(shelves)}
      where d.model = ${model} order by score desc, p.id limit ${limit}`);
  }

  protected async add(document: number, passages: NewPassage[]): Promise<void> {
    // So that whoever indexes hears of it then, and not at the first search.
    if (passages[0]?.vector) await this.#canCompare();
    const rows = passages.map(
      ({ page = null, vector, text, words }) =>
        sql`(${document}, ${page}, ${vector ? arrayOf(vector) : null}, ${text}, to_tsvector('english', ${bare(words)}))`,
    );
    await sql`insert into passages (document, page, vector, text, words) values ${sql.join(rows)}`.execute(
      this.db,
    );
  }

  protected alone<Result>(work: (trx: Kysely<Tables>) => Promise<Result>): Promise<Result> {
    return this.db.transaction().execute(async (trx) => {
      await sql`select pg_advisory_xact_lock(hashtext('roundtable passages'))`.execute(trx);
      return work(trx);
    });
  }

  async #canCompare(): Promise<boolean> {
    if (this.#hasPgvector !== undefined) return this.#hasPgvector;
    const installed = await this.alone((trx) =>
      sql`create extension if not exists vector; select null::vector`.execute(trx),
    ).then(
      () => true,
      (error: unknown) => (error instanceof Refusal ? Promise.reject(error) : false),
    );
    if (!installed && this.#hasPgvector === undefined) this.warn?.(NO_PGVECTOR);
    this.#hasPgvector = installed;
    return installed;
  }
}
