import Database from "libsql";

/** Runs one statement on a data folder's database, from outside the product. */
export function query(dataDir, sql, ...values) {
  const db = new Database(`${dataDir}/roundtable.db`);
  try {
    db.exec("pragma busy_timeout = 5000");
    const statement = db.prepare(sql);
    return statement.reader ? statement.all(values) : statement.run(values);
  } finally {
    db.close();
  }
}

export const storedEvents = (dataDir, id) =>
  query(dataDir, "select body from events where session_id = ? order by seq", id).map(({ body }) =>
    JSON.parse(body),
  );
