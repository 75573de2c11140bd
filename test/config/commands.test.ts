import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { listen } from "../sdk/support.js";
import { roundtable } from "../support/cli.js";
import { bot } from "../support/table.js";
import { folder } from "./files.js";

describe("init", () => {
  test("writes a roster that checks, with schema lines that resolve, and names the next command", async () => {
    const parent = folder();
    const { code, stdout } = await roundtable(["init", "my table"], { cwd: parent });
    expect(code).toBe(0);
    expect(stdout).toContain('cd "my table"\n  roundtable run sessions/starter.yaml');
    const cwd = join(parent, "my table");
    for (const file of ["sessions/starter.yaml", "bots/pia.yaml", "roundtable.yaml"]) {
      const [, schema] = /\$schema=(.*)/.exec(readFileSync(join(cwd, file), "utf8"));
      expect(JSON.parse(readFileSync(join(cwd, dirname(file), schema), "utf8"))).toHaveProperty("properties");
      expect(await roundtable(["check", file], { cwd })).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(`${file} is valid`),
      });
    }
  });

  test("never overwrites", async () => {
    const cwd = folder({ "roundtable.yaml": "port: 1\n" });
    expect((await roundtable(["init"], { cwd })).stdout).toContain("kept  roundtable.yaml");
    expect(readFileSync(join(cwd, "roundtable.yaml"), "utf8")).toBe("port: 1\n");
  });

  test("says so when a file is in a folder's way", async () => {
    expect(await roundtable(["init"], { cwd: folder({ sessions: "" }) })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("cannot be written: not a directory"),
    });
  });
});

describe("check", () => {
  test("--json prints the resolved roster, with control characters escaped", async () => {
    const cwd = folder({
      "r.yaml": 'name: "a\\e\\x9bb"\nprovider: lab\nbots: [a.yaml]',
      "a.yaml": "name: A\nsystem_prompt: x",
      "rt.yaml": "providers: { lab: { base_url: 'http://127.0.0.1:1' } }",
    });
    const json = await roundtable(["check", "r.yaml", "--json", "--config", "rt.yaml"], { cwd });
    const text = await roundtable(["check", "r.yaml", "--config", "rt.yaml"], { cwd });
    expect(JSON.parse(json.stdout)).toMatchObject({ name: "a\u001b\u009bb", bots: [{ name: "A" }] });
    expect(text.stdout).toContain('"ab" with A');
    expect(json.stdout).not.toMatch(/(?!\n)\p{Cc}/u);
  });

  const settings = JSON.stringify({
    mcp_servers: { files: { command: "never-started" } },
    knowledge: { manual: ["a.md"] },
  });

  test.each([
    [{ tools: ["files", "files.read", "web_fetch"], knowledge: ["manual"] }, 0, /^$/],
    [{ tools: ["web_fech"] }, 2, /^r.yaml:1:\d+: .*`web_fech`; did you mean `web_fetch`/],
    [{ tools: ["file.read"] }, 2, /unknown server `file`; did you mean `files`/],
    [{ knowledge: ["wiki"] }, 2, /unknown collection `wiki`; use one of manual/],
  ])("a grant of %j exits %i, and --json prints the roster all the same", async (grants, code, message) => {
    const roster = JSON.stringify({ bots: [bot("Ada", grants)] });
    const cwd = folder({ "r.yaml": roster, "roundtable.yaml": settings, "a.md": "Text." });
    const [text, json] = await Promise.all(
      [[], ["--json"]].map((flags) => roundtable(["check", "r.yaml", ...flags], { cwd })),
    );
    for (const run of [text, json])
      expect(run).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(JSON.parse(json.stdout).bots).toMatchObject([grants]);
  });

  test.each([
    ["unpriced", { max_cost_usd: 1 }, /^r.yaml: Cost is limited, and the price of lab\/unpriced is unknown/],
    ["priced", { max_cost_usd: 1 }, /^$/],
    ["unpriced", {}, /^$/],
  ])("a model that is %s under limits of %j, and no server is asked", async (model, limits, message) => {
    const asked = [];
    const base_url = await listen(({ url }, response) => response.end(String(asked.push(url))));
    const cwd = folder({
      "r.yaml": JSON.stringify({ bots: [bot("Ada")], provider: "lab", model, limits }),
      "roundtable.yaml": JSON.stringify({
        providers: { lab: { base_url } },
        models: { priced: { input_usd_per_mtok: 1, output_usd_per_mtok: 2 } },
      }),
    });
    const { code, stderr } = await roundtable(["check", "r.yaml"], { cwd });
    expect([code, stderr, asked]).toEqual([0, expect.stringMatching(message), []]);
  });

  test("exits 2 with the problem on standard error", async () => {
    const cwd = folder({ "r.yaml": "bots:\n  - name: A\n    sytem_prompt: x\n" });
    expect(await roundtable(["check", "r.yaml"], { cwd })).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(
        "r.yaml:3:5: bots[0]: unknown key `sytem_prompt`; did you mean `system_prompt`?",
      ),
    });
  });
});

test("info shows where each value came from, and no secret", async () => {
  const cwd = folder({
    ".env": `OPENAI_API_KEY=sk-${"secret".repeat(6)}wxyz\nOPENAI_BASE_URL=http://127.0.0.1:1/v1?key=secret`,
    "roundtable.yaml": "host: localhost\nmodels: { m: { extra_body: { key: secret } } }",
  });
  const env = { ROUNDTABLE_TOKEN: "secret", OLLAMA_HOST: "me:secret@127.0.0.1" };
  const text = await roundtable(["info"], { cwd, env });
  const json = await roundtable(["info", "--json"], { cwd, env });
  expect(text.stdout).toMatch(/^host +localhost +\(host in roundtable\.yaml\)$/m);
  expect(JSON.parse(json.stdout)).toMatchObject({
    provider: { value: "openai" },
    token: { value: "****", from: "ROUNDTABLE_TOKEN in the environment" },
    "providers.openai.key": { value: "****wxyz", from: "OPENAI_API_KEY in .env" },
  });
  expect(text.stdout + json.stdout).not.toContain("secret");
});
