import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { roundtable } from "../support/cli.js";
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
