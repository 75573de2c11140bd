// tsc writes plain files, and `npx roundtable` in a clone runs this one directly.
import { chmodSync } from "node:fs";

chmodSync(new URL("../dist/cli/main.js", import.meta.url), 0o755);
