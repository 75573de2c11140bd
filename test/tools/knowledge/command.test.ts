import { join } from "node:path";
import { expect, test } from "vitest";
import { roundtable } from "../../support/cli.js";
import { pdf } from "./pdf.js";
import { NO_MODELS, project } from "./shelf.js";

test("index shows its progress, names what it skips, and has nothing to do the second time", async () => {
  const cwd = project({ "docs/a.md": "apple", "docs/b.pdf": pdf(["berry"]), "docs/scan.pdf": pdf([null]) });
  const env = { ...NO_MODELS, ROUNDTABLE_DATA_DIR: join(cwd, "data") };
  const first = await roundtable(["index"], { cwd, env });
  expect(first).toMatchObject({ code: 0, stdout: "docs: 2 documents\n" });
  expect(first.stderr).toMatch(/Indexing docs: 100% of 3 documents\nIn docs, scan.pdf is skipped/);

  // Paths follow the settings file, wherever the command is run.
  const second = await roundtable(["index", "docs", "--config", join(cwd, "roundtable.yaml")], { env });
  expect(second).toMatchObject({ code: 0, stdout: "docs: 2 documents\n" });
  expect(second.stderr).toMatch(/^In docs, scan.pdf is skipped.*\n$/);
});

test("index refuses an unknown collection, and says where to add one", async () => {
  const unknown = await roundtable(["index", "dosc"], { cwd: project({}), env: NO_MODELS });
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("Use one of docs") });
  const none = await roundtable(["index"], { env: NO_MODELS });
  expect(none).toMatchObject({ code: 2, stderr: expect.stringContaining("roundtable.yaml") });
});
