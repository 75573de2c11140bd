import { describe, expect, test, vi } from "vitest";
import { toolsFrom, variable, webServer } from "./harness.js";

const KEY = "s3cret/key+1";
const parameters = { properties: { id: { type: "string" }, tags: { type: "array" } }, required: ["id"] };

async function api(entry, answer = (_, response) => response.end('{"items":[{"n":1},{"n":2}]}')) {
  const server = await webServer(answer);
  const { path = "/v1/items/{id}", ...rest } = entry;
  const item = { description: "Finds an item.", url: server.url + path, parameters, ...rest };
  const { tools, call } = await toolsFrom({ http_tools: { item } }, { env: { API_KEY: KEY } });
  return { server, tools, call: (args, running) => call("item", args, running) };
}

describe("an HTTP tool", () => {
  test("puts arguments in the path and query, sends secrets, and projects the answer", async () => {
    const headers = { Authorization: `Bearer ${variable("API_KEY")}` };
    const { server, tools, call } = await api({ headers, query: { v: 2 }, select: "items[].n" });
    expect(await tools.granted(["item"])).toMatchObject([
      { approval: "ask", parameters: { type: "object" } },
    ]);
    expect(await call({ id: "é b", tags: ["x", "y&v=3"] })).toEqual({ status: "complete", content: "[1,2]" });
    expect(server.requests).toMatchObject([
      { url: "/v1/items/%C3%A9%20b?v=2&tags=x&tags=y%26v%3D3", headers: { authorization: `Bearer ${KEY}` } },
    ]);
  });

  test("sends the other arguments of a POST as JSON", async () => {
    const { server, call } = await api({ method: "POST" }, (_, response) => response.writeHead(204).end());
    expect((await call({ id: "7", tags: [1] })).content).toBe("HTTP 204, with no content.");
    expect(server.requests).toMatchObject([{ method: "POST", url: "/v1/items/7", body: '{"tags":[1]}' }]);
  });

  test("sends GraphQL variables apart from the query, and reports its errors", async () => {
    const graphql = "query($id: ID!) { item(id: $id) { name } }";
    const { server, call } = await api(
      { path: "/graphql", graphql, select: "data.item.name" },
      (_, out, body) =>
        out.end(
          body.includes("bad") ? '{"errors":[{"message":"No item"}]}' : '{"data":{"item":{"name":"Saw"}}}',
        ),
    );
    expect((await call({ id: '") { all }' })).content).toBe("Saw");
    expect(JSON.parse(server.requests[0].body)).toEqual({ query: graphql, variables: { id: '") { all }' } });
    expect(await call({ id: "bad" })).toEqual({
      status: "error",
      content: expect.stringContaining("No item"),
    });
  });

  test("sends nothing for arguments that break the schema, climb the path or replace the operator's", async () => {
    const { server, call } = await api({ query: { tags: "fixed" } });
    const climbing = ["..", ".", "", "../admin", "a/../..", "..\\admin", "%2e%2e", "..%2Fadmin", "..;"];
    const others = [{}, { id: 7 }, { id: "a", headers: { x: "y" } }, { id: "a", tags: ["mine"] }];
    for (const args of [...climbing.map((id) => ({ id })), ...others]) {
      expect(await call(args), JSON.stringify(args)).toMatchObject({ status: "error" });
    }
    expect((await call({})).content).toContain('required property "id"');
    expect(server.connections).toBe(0);
  });

  test("an argument stays one step of the path", async () => {
    const other = await webServer((_, response) => response.end());
    const { server, call } = await api({ path: "/{id}" });
    const ids = [
      `/127.0.0.1:${other.port}`,
      `@127.0.0.1:${other.port}`,
      "a?b=c#d",
      "a\r\nX-Added: 1",
      "$&{id}",
    ];
    for (const id of ids) await call({ id });
    expect(server.requests.map(({ url }) => url)).toEqual(ids.map((id) => `/${encodeURIComponent(id)}`));
    expect(other.connections).toBe(0);
  });

  test("follows a redirect only within its own host and path", async () => {
    const other = await webServer((_, response) => response.end());
    const moves = {
      near: "/v1/items/new",
      up: "/v1/items-admin",
      away: `${other.url}/v1/items/a`,
      loop: "loop",
    };
    const { server, call } = await api({}, ({ url }, response) => {
      const location = moves[url.split("/").at(-1)];
      response.writeHead(location ? 302 : 200, location && { location }).end("here");
    });
    expect(await call({ id: "near" })).toEqual({ status: "complete", content: "here" });
    for (const id of ["up", "away"]) expect((await call({ id })).content).toContain("does not follow");
    expect((await call({ id: "loop" })).content).toContain("too many redirects");
    expect(server.requests.map(({ url }) => url)).not.toContain(moves.up);
    expect(other.connections).toBe(0);
  });

  test("a failure gives the status and the body, with no secret in any spelling", async () => {
    const secret = variable("API_KEY");
    const { call } = await api(
      { query: { k: secret }, headers: { k: secret } },
      ({ url, headers }, response) => response.writeHead(403).end(`${url} ${headers.k}`),
    );
    expect((await call({ id: "a" })).content).toBe(
      "item failed: HTTP 403. /v1/items/a?k=[redacted] [redacted]",
    );
  });

  test("says when the answer or the projection is unusable, and hangs up at its timeout", async () => {
    const page = await api({ select: "a" }, (_, response) => response.end("<html>"));
    expect((await page.call({ id: "a" })).content).toContain("not JSON");
    const huge = await api({ select: "a" }, (_, response) => response.end(" ".repeat(3e6)));
    expect((await huge.call({ id: "a" })).content).toContain("over 2 MB");
    expect(await (await api({ select: "a[" })).tools.check(["item"])).toContain("`select` is not JMESPath");
    const hungUp = vi.fn();
    const slow = await api({ timeout_seconds: 1 }, (_, response) => response.on("close", hungUp));
    expect((await slow.call({ id: "a" })).content).toContain("timed out");
    await vi.waitFor(() => expect(hungUp).toHaveBeenCalled());
  });
});

describe("a long integer", () => {
  const answer = '{"id":1234567890123456789,"n":2,"mol":6.02e23}';

  test.each([
    [{}, answer],
    [{ select: "[id, n, mol]" }, '["1234567890123456789",2,6.02e+23]'],
    [{ path: "/", graphql: "{ id }" }, '{"id":"1234567890123456789","n":2,"mol":6.02e+23}'],
  ])("keeps its digits in the answer of %j", async (entry, content) => {
    const { call } = await api(entry, (_, response) => response.end(answer));
    expect(await call({ id: "a" })).toEqual({ status: "complete", content });
  });

  test.each([
    ["9007199254740991", true],
    ["6.02214076e+23", true],
    ['"1234567890123456789"', true],
    ["9007199254740993", false],
    ["-1000000000000000001", false],
    ["1234567890123456789012345", false],
  ])("as the argument %s is sent: %s", async (written, sent) => {
    const { server, call } = await api({ method: "POST" });
    const tags = `[{"n":${written}}]`;
    const { content } = await call({ id: "a", tags: JSON.parse(tags) });
    expect(server.requests.map(({ body }) => body)).toEqual(sent ? [`{"tags":${tags}}`] : []);
    expect(content.includes("loses its last digits")).toBe(!sent);
  });
});

describe("an answer that cannot be read", () => {
  const png = (status) => (_, response) =>
    response
      .writeHead(status, { "content-type": "image/png" })
      .end("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");
  const words = (_, response) => response.writeHead(201).end("Created");
  const cut = (_, response) => response.writeHead(201).write("{", () => response.destroy());
  const latin = (_, response) => response.end("The caf\xe9 is open.", "latin1");
  const graphql = (text) => ({ path: "/", graphql: text });

  test.each([
    [{ method: "POST", select: "id" }, words, "complete", /^HTTP 201. The call was done.*not JSON. Created/],
    [{ method: "PUT" }, cut, "complete", /^HTTP 201. The call was done/],
    [{ method: "DELETE" }, png(200), "complete", /^HTTP 200. The call was done.*image\/png/],
    [{ method: "POST" }, png(500), "error", /HTTP 500.*image\/png/],
    [{}, png(200), "error", /HTTP 200.*not utf-8 text \(its type is image\/png\)$/],
    [{}, latin, "complete", /^The caf. is open/],
    [graphql("{ id }"), words, "error", /not JSON/],
    [graphql("mutation { pay }"), words, "error", /may or may not have taken effect/, true],
  ])("is told apart from a failed call: %j, %#", async (entry, answer, status, content, uncertain) => {
    const { call } = await api(entry, answer);
    expect(await call({ id: "a" })).toEqual({ status, content: expect.stringMatching(content), uncertain });
  });
});

describe("a function", () => {
  const tool = (name, run) => ({ name, description: "", parameters: { type: "object", ...parameters }, run });

  test("is checked, run, and abandoned when cancelled even if it does not listen", async () => {
    const abort = new AbortController();
    const functions = [
      tool("twice", ({ id }) => [id, id]),
      tool("broken", () => Promise.reject(new Error("no luck"))),
      tool("deaf", () => new Promise(() => abort.abort())),
    ];
    const { call } = await toolsFrom({}, { functions });
    expect(await call("twice", { id: "a" })).toEqual({ status: "complete", content: '["a","a"]' });
    expect((await call("twice", { id: 1 })).content).toContain("#/id");
    expect((await call("twice.more", { id: "a" })).content).toContain("no such tool");
    expect(await call("broken", { id: "a" })).toEqual({ status: "error", content: "broken failed: no luck" });
    expect((await call("deaf", { id: "a" }, { signal: abort.signal })).content).toContain("cancelled");
  });

  test("cannot take another tool's name", async () => {
    await expect(toolsFrom({}, { functions: [tool("web_fetch", () => "")] })).rejects.toThrow(
      "has this name",
    );
  });
});
