import { execSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ROOT, scratch } from "../support/cli.js";

test("the packed files and declared dependencies alone are enough for init and run", () => {
  const project = scratch();
  const shell = (command, cwd = project) =>
    execSync(command, {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
      env: { PATH: process.env.PATH, HOME: project },
    });
  // `npm pack` in the repository would rebuild dist/ under the other tests.
  const copy = scratch({ "package.json": { ...manifest, scripts: {} } });
  shell(`cp -R ${manifest.files.filter((name) => name[0] !== "!").join(" ")} "${copy}"`, ROOT);
  shell(`npm pack --silent --pack-destination "${project}"`, copy);
  shell("tar xzf roundtable-*.tgz");
  for (const name of Object.keys(manifest.dependencies)) {
    mkdirSync(join(project, "node_modules", name, ".."), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name));
  }
  const roundtable = `node package/${manifest.bin.roundtable}`;

  shell(`${roundtable} init`);
  expect(shell(`${roundtable} run sessions/starter.yaml --mock --port 0`)).toContain(
    "# Ended (goal reached)",
  );
  expect(() => shell(`${roundtable} run sessions/starter.yaml`)).toThrow(
    /npm install node-llama-cpp.*--mock/,
  );
});
