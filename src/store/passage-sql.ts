import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Hit, IndexedDocument, NewPassage, PassageIndex } from "./passage-index.js";
import type { Tables } from "./schema.js";

/** Raised when these tables change, or the way that documents become passages. */
const VERSION = 2;
const UNUSED_MS = 90 * 24 * 3600 * 1000;
/** What a crash leaves half written is swept after this long. */
const STAGED_MS = 3600 * 1000;
/** SQLite works on the thread that serves clients, so passages are written and deleted this many at a time. */
const SLICE = 100;

const discard = (shelf: string, name: string): RawBuilder<unknown> =>
  sql`update passage_documents set shelf = '', name = ${randomUUID()}, used_at = 0
    where shelf = ${shelf} and name = ${name}`;

/** Documents and their upkeep, which are the same in both databases. Each has its own way to search. */
export abstract class SqlPassages implements PassageIndex {
  #ready?: Promise<void>;

  constructor(
    protected readonly db: Kysely<Tables>,
    private readonly schema: string[],
  ) {}

  abstract matching(shelves: string[], words: string[], limit: number): Promise<Hit[]>;
  abstract nearest(shelves: string[], model: string, vector: Float32Array, limit: number): Promise<Hit[]>;
  protected abstract add(document: number, passages: NewPassage[]): Promise<void>;
  /** A transaction beside which no other process changes the documents. */
  protected abstract alone<Result>(work: (trx: Kysely<Tables>) => Promise<Result>): Promise<Result>;

  async documents(shelf: string): Promise<IndexedDocument[]> {
    const now = Date.now();
    const documents = await this.#change<IndexedDocument>(
      sql`update passage_documents set used_at = ${now} where shelf = ${shelf}
        returning name, stamp, hash, model, problem`,
    );
    await this.#sweep();
    return documents;
  }

  async searchable(shelf: string): Promise<number> {
    const [row] = await this.#read<{ count: number }>(
      sql`select count(*) as count from passage_documents d
        where shelf = ${shelf} and exists (select 1 from passages where document = d.id)`,
    );
    return row?.count ?? 0;
  }

  /** The document is filled on a shelf that nobody searches, and then takes the old one's place. */
  async put(shelf: string, document: IndexedDocument, passages: NewPassage[]): Promise<void> {
    const { name, stamp, hash, model, problem } = document;
    const [staged] = await this.#change<{ id: number }>(sql`insert into passage_documents
      (shelf, name, stamp, hash, model, problem, used_at)
      values ('', ${randomUUID()}, ${stamp}, ${hash}, ${model}, ${problem}, ${Date.now() - UNUSED_MS + STAGED_MS})
      returning id`);
    for (let start = 0; start < passages.length; start += SLICE) {
      await this.add((staged as { id: number }).id, passages.slice(start, start + SLICE));
      await setImmediate();
    }
    await this.alone(async (trx) => {
      await discard(shelf, name).execute(trx);
      await sql`update passage_documents set shelf = ${shelf}, name = ${name}, used_at = ${Date.now()}
        where id = ${staged?.id}`.execute(trx);
    });
    await this.#sweep();
  }

  async restamp(shelf: string, name: string, stamp: string): Promise<void> {
    await this.#change(
      sql`update passage_documents set stamp = ${stamp} where shelf = ${shelf} and name = ${name}`,
    );
  }

  async remove(shelf: string, name: string): Promise<void> {
    await this.#change(discard(shelf, name));
    await this.#sweep();
  }

  /** Deletes what was discarded or has long been unused. */
  async #sweep(): Promise<void> {
    // Off its shelf first, so that no document is ever seen with some of its passages gone.
    await this.#change(sql`update passage_documents set shelf = '', name = cast(id as text), used_at = 0
      where used_at between 1 and ${Date.now() - UNUSED_MS}`);
    const slice = sql`delete from passages where id in (select p.id from passage_documents d
      cross join passages p where p.document = d.id and d.used_at = 0 limit ${SLICE}) returning id`;
    while ((await this.#change(slice)).length > 0) await setImmediate();
    await this.#change(sql`delete from passage_documents where used_at = 0`);
  }

  /** `best` gives the `id` and `score` of passages. */
  protected async hits(best: RawBuilder<unknown>): Promise<Hit[]> {
    const rows = await this.#read<Omit<Hit, "page"> & { page: number | null }>(
      sql`select p.id, d.shelf, d.name, p.page, p.text, best.score from (${best}) best
        join passages p on p.id = best.id join passage_documents d on d.id = p.document
        order by best.score desc, p.id`,
    );
    return rows.map(({ page, ...hit }) => (page === null ? hit : { ...hit, page }));
  }

  async #change<Row>(query: RawBuilder<unknown>): Promise<Row[]> {
    await this.#create();
    return (await this.alone((trx) => query.execute(trx))).rows as Row[];
  }

  async #read<Row>(query: RawBuilder<unknown>): Promise<Row[]> {
    await this.#create();
    return (await query.execute(this.db)).rows as Row[];
  }

  #create(): Promise<void> {
    this.#ready ??= this.alone(async (trx) => {
      const run = (statement: string) => sql.raw<{ version: number }>(statement).execute(trx);
      await run("create table if not exists passage_version (version integer not null)");
      if ((await run("select version from passage_version")).rows[0]?.version === VERSION) return;
      for (const table of ["passages", "passage_words", "passage_documents"]) {
        await run(`drop table if exists ${table}`);
      }
      for (const statement of this.schema) await run(statement);
      await run("delete from passage_version");
      await run(`insert into passage_version values (${VERSION})`);
    }).catch((error: unknown) => {
      this.#ready = undefined;
      throw error;
    });
    return this.#ready;
  }
}
