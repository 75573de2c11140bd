import { startPostgres } from "./services.js";

/** One Postgres for the whole run. No test stops it, so it need not sync. */
export default async function postgresPass() {
  const postgres = await startPostgres({ fsync: "off", max_connections: 300 });
  process.env.TEST_POSTGRES_URL = postgres.url;
  return postgres.close;
}
