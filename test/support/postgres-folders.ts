import { afterAll } from "vitest";
import { Store } from "../../src/store/store.js";
import { dropDatabases, postgresFor } from "./database.js";

// What `launch` does for other processes, for whatever opens a store in this one.
const { open } = Store;
Store.open = ({ dataDir, databaseUrl = postgresFor(dataDir) }, warn) => open({ dataDir, databaseUrl }, warn);

afterAll(dropDatabases);
