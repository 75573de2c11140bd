import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Hit, NewPassage } from "./passage-index.js";
import { SqlPassages } from "./passage-sql.js";
import type { Tables } from "./schema.js";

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

/** FTS5 for keywords, and libSQL's own cosine over every vector, which is exact and needs no extension. */
export class SqlitePassages extends SqlPassages {
  constructor(db: Kysely<Tables>) {
    super(db, SCHEMA);
  }

  async matching(shelves: string[], words: string[], limit: number): Promise<Hit[]> {
    if (words.length === 0) return [];
    const any = words.map((word) => `"${word.replaceAll('"', '""')}"`).join(" OR ");
    return this.hits(sql`select p.id, -bm25(passage_words) as score
      from passage_words cross join passages p on p.id = passage_words.rowid
      cross join passage_documents d on d.id = p.document
      where passage_words match ${any} and ${onShelves(shelves)} order by score desc limit ${limit}`);
  }

  nearest(shelves: string[], model: string, vector: Float32Array, limit: number): Promise<Hit[]> {
    return this.hits(sql`select p.id, 1 - vector_distance_cos(p.vector, ${bytesOf(vector)}) as score
      from passage_documents d cross join passages p on p.document = d.id
      where d.model = ${model} and ${onShelves(shelves)} order by score desc limit ${limit}`);
  }

  protected add(document: number, passages: NewPassage[]): Promise<void> {
    return this.alone(async (trx) => {
      for (const { page, text, words, vector } of passages) {
        const row = sql.join([document, page ?? null, vector ? bytesOf(vector) : null, text]);
        await sql`insert into passages (document, page, vector, text) values (${row})`.execute(trx);
        await sql`insert into passage_words (rowid, words) values (last_insert_rowid(), ${words})`.execute(
          trx,
        );
      }
    });
  }

  protected alone<Result>(work: (trx: Kysely<Tables>) => Promise<Result>): Promise<Result> {
    return this.db.transaction().execute(work);
  }
}
