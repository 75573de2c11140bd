import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT, scratch } from "../support/cli.js";
import { call } from "../support/fake-provider.js";
import { provider } from "../support/table.js";

// The mock calls no tools, so the examples that have some get a scripted provider.
const EXAMPLES = {
  "basic.ts": [/Ada: \[mock\].*Grace: \[mock\].*Ended \(goal\)/s],
  "outcome.ts": [/^Ship: (true|false)\. Owner: .+\n\d+ tokens/],
  "abort.ts": [/^Stopped\. Session \w+ is paused/],
  "resume.ts": [/^First: (\[mock\].*)\nThen: (?!\1)\[mock\]/],
  "errors.ts": [/^Refused \(invalid_roster\).*\nRefused \(not_found\).*\nPaused \(turn_order_failed\)/],
  "join-live.ts": [/^Sam: @Ada.*\nAda: \[mock\]/],
  "tools.ts": [/^Looking up kettle\nAda: We have 41/, call("stock", { product: "kettle" }), "We have 41."],
  "mcp-servers.ts": [/^Tool: .*5555.*\nAda: 5,555/, call("demo__get-sum", { a: 1234, b: 4321 }), "5,555."],
};

test.each(readdirSync(`${ROOT}/examples/typescript`))("%s runs, and exits by itself", async (file) => {
  const [printed, ...replies] = EXAMPLES[file];
  const fake = await provider();
  fake.replies.push(...replies);
  const model = replies.length > 0 ? fake.env : { ROUNDTABLE_MOCK: "1" };
  const env = { PATH: process.env.PATH, ROUNDTABLE_DATA_DIR: scratch(), ...model };
  const args = ["--import", "tsx", `examples/typescript/${file}`];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT, env });
  expect(stdout).toMatch(printed);
});
