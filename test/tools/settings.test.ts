import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { refusal } from "../config/files.js";
import { toolsFrom } from "./harness.js";

const http = (keys) => `http_tools:\n  a: { description: A, ${keys} }`;

test.each([
  ["mcp_servers:\n  a: { approval: auto }", "needs either `command` or `url`"],
  ["mcp_servers:\n  a: { command: x, url: 'http://a.test' }", "needs either `command` or `url`"],
  ["mcp_servers:\n  a: { command: x, headers: { a: b } }", "`headers` goes with `url`"],
  ["mcp_servers:\n  a: { url: 'http://a.test', cwd: x }", "`cwd` go with `command`"],
  ["mcp_servers:\n  a: { command: x, approval: atuo }", "did you mean `auto`?"],
  ["mcp_servers:\n  a.b: { command: x }", "a name has only"],
  ["mcp_servers:\n  web_fetch: { command: x }", "another tool or server has this name"],
  ["mcpServers:\n  a: { command: x }", "did you mean `mcp_servers`?"],
  [http("url: 'http://{host}/a'"), "with a fixed host"],
  [http("url: 'http://a.test{path}'"), "with a fixed host"],
  [http("url: 'http://a.test/{id}'"), "`{id}` must be in both `properties` and `required`"],
  [http("url: 'http://a.test', graphql: q, method: GET"), "GraphQL is sent with POST"],
  ["web_fetch: { allow_private: [intranet] }", "must be an address or a range"],
])("%j is refused with its line", async (yaml, message) => {
  const lines = await refusal(toolsFrom(yaml));
  expect(lines[0]).toMatch(/roundtable.yaml:\d/);
  expect(lines[0]).toContain(message);
});

test("a tool's schema is kept as it was written", async () => {
  const schema = "{ properties: { n: { enum: [1, '2', null], default: null } } }";
  const { tools } = await toolsFrom(http(`url: 'http://a.test', parameters: ${schema}`));
  const [{ parameters }] = await tools.granted(["a"]);
  expect(parameters.properties).toEqual({ n: { enum: [1, "2", null], default: null } });
});

test("the manual's examples load", async () => {
  const manual = readFileSync("docs/tools.md", "utf8");
  const blocks = [...manual.matchAll(/```yaml\n((?:mcp_servers|http_tools|web_fetch):.*?)```/gs)].slice(0, 3);
  const { settings } = await toolsFrom(blocks.map(([, yaml]) => yaml).join(""));
  expect(Object.keys({ ...settings.tools.servers, ...settings.tools.http })).toEqual([
    "files",
    "tracker",
    "forecast",
    "stars",
  ]);
});
