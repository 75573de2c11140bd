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

const SCHEMA = [
  `create table passage_documents (
    id integer primary key, shelf text not null, name text not null, stamp text not null, hash text not null,
    model text, problem text, used_at integer not null, unique (shelf, name))`,
  `create table passages (
    id integer primary key autoincrement,
    document integer not null references passage_documents on delete cascade,
    page integer, vector blob, text text not null)`,
  `create virtual table passage_words using fts5 (
    words, content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'")`,
  "create index passage_documents_by_use on passage_documents (used_at)",
  "create index passages_by_document on passages (document)",
  `create trigger passage_removed after delete on passages
    begin delete from passage_words where rowid = old.id; end`,
];

const bytesOf = (vector: Float32Array): Buffer =>
  Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);

/** One statement serves any number of shelves, so the number of prepared statements stays fixed. */
const onShelves = (shelves: string[]): RawBuilder<boolean> =>
  sql`d.shelf in (select value from json_each(${JSON.stringify(shelves)}))`;

const discard = (shelf: string, name: string): RawBuilder<unknown> =>
  sql`update passage_documents set shelf = '', name = ${randomUUID()}, used_at = 0
    where shelf = ${shelf} and name = ${name}`;

/** FTS5 for keywords, and libSQL's own cosine over every vector, which is exact and needs no extension. */
export class SqlitePassages implements PassageIndex {
  #ready?: Promise<void>;

  constructor(private readonly db: Kysely<Tables>) {}

  async documents(shelf: string): Promise<IndexedDocument[]> {
    const now = Date.now();
    const documents = await this.#rows<IndexedDocument>(
      sql`update passage_documents set used_at = ${now} where shelf = ${shelf}
        returning name, stamp, hash, model, problem`,
    );
    await this.#sweep();
    return documents;
  }

  async searchable(shelf: string): Promise<number> {
    const [row] = await this.#rows<{ count: number }>(
      sql`select count(*) as count from passage_documents d
        where shelf = ${shelf} and exists (select 1 from passages where document = d.id)`,
    );
    return row?.count ?? 0;
  }

  /** The document is filled on a shelf that nobody searches, and then takes the old one's place. */
  async put(shelf: string, document: IndexedDocument, passages: NewPassage[]): Promise<void> {
    const { name, stamp, hash, model, problem } = document;
    const [staged] = await this.#rows<{ id: number }>(sql`insert into passage_documents
      (shelf, name, stamp, hash, model, problem, used_at)
      values ('', ${randomUUID()}, ${stamp}, ${hash}, ${model}, ${problem}, ${Date.now() - UNUSED_MS + STAGED_MS})
      returning id`);
    for (let start = 0; start < passages.length; start += SLICE) {
      await this.db.transaction().execute(async (trx) => {
        for (const { page, text, words, vector } of passages.slice(start, start + SLICE)) {
          const row = sql.join([staged?.id, page ?? null, vector ? bytesOf(vector) : null, text]);
          await sql`insert into passages (document, page, vector, text) values (${row})`.execute(trx);
          await sql`insert into passage_words (rowid, words)
            values (last_insert_rowid(), ${words})`.execute(trx);
        }
      });
      await setImmediate();
    }
    await this.db.transaction().execute(async (trx) => {
      await discard(shelf, name).execute(trx);
      await sql`update passage_documents set shelf = ${shelf}, name = ${name}, used_at = ${Date.now()}
        where id = ${staged?.id}`.execute(trx);
    });
    await this.#sweep();
  }

  async restamp(shelf: string, name: string, stamp: string): Promise<void> {
    await this.#rows(
      sql`update passage_documents set stamp = ${stamp} where shelf = ${shelf} and name = ${name}`,
    );
  }

  async remove(shelf: string, name: string): Promise<void> {
    await this.#rows(discard(shelf, name));
    await this.#sweep();
  }

  async matching(shelves: string[], words: string[], limit: number): Promise<Hit[]> {
    if (words.length === 0) return [];
    const any = words.map((word) => `"${word.replaceAll('"', '""')}"`).join(" OR ");
    return this.#hits(sql`select p.id, -bm25(passage_words) as score
      from passage_words cross join passages p on p.id = passage_words.rowid
      cross join passage_documents d on d.id = p.document
      where passage_words match ${any} and ${onShelves(shelves)} order by score desc limit ${limit}`);
  }

  nearest(shelves: string[], model: string, vector: Float32Array, limit: number): Promise<Hit[]> {
    return this.#hits(sql`select p.id, 1 - vector_distance_cos(p.vector, ${bytesOf(vector)}) as score
      from passage_documents d cross join passages p on p.document = d.id
      where d.model = ${model} and ${onShelves(shelves)} order by score desc limit ${limit}`);
  }

  /** Deletes what was discarded or has long been unused. */
  async #sweep(): Promise<void> {
    // Off its shelf first, so that no document is ever seen with some of its passages gone.
    await this.#rows(sql`update passage_documents set shelf = '', name = id, used_at = 0
      where used_at between 1 and ${Date.now() - UNUSED_MS}`);
    const slice = sql`delete from passages where id in (select p.id from passage_documents d
      cross join passages p on p.document = d.id where d.used_at = 0 limit ${SLICE}) returning id`;
    while ((await this.#rows(slice)).length > 0) await setImmediate();
    await this.#rows(sql`delete from passage_documents where used_at = 0`);
  }

  async #hits(best: RawBuilder<unknown>): Promise<Hit[]> {
    const rows = await this.#rows<Omit<Hit, "page"> & { page: number | null }>(
      sql`select p.id, d.shelf, d.name, p.page, p.text, best.score from (${best}) best
        join passages p on p.id = best.id join passage_documents d on d.id = p.document
        order by best.score desc, p.id`,
    );
    return rows.map(({ page, ...hit }) => (page === null ? hit : { ...hit, page }));
  }

  async #rows<Row>(query: RawBuilder<unknown>): Promise<Row[]> {
    await this.#create();
    return (await query.execute(this.db)).rows as Row[];
  }

  #create(): Promise<void> {
    this.#ready ??= this.db
      .transaction()
      .execute(async (trx) => {
        const run = (statement: string) => sql.raw<{ version: number }>(statement).execute(trx);
        await run("create table if not exists passage_version (version integer not null)");
        if ((await run("select version from passage_version")).rows[0]?.version === VERSION) return;
        for (const table of ["passages", "passage_words", "passage_documents"]) {
          await run(`drop table if exists ${table}`);
        }
        for (const statement of SCHEMA) await run(statement);
        await run("delete from passage_version");
        await run(`insert into passage_version values (${VERSION})`);
      })
      .catch((error: unknown) => {
        this.#ready = undefined;
        throw error;
      });
    return this.#ready;
  }
}
