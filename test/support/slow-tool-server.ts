import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";

/** An MCP server that answers nothing until `wake`, and the settings that call it `slow`. */
export async function slowToolServer() {
  const serve = toNodeHandler(
    createMcpHandler(() => {
      const tools = new McpServer({ name: "slow", version: "1" });
      tools.registerTool("nothing", {}, () => ({ content: [] }));
      return tools;
    }),
  );
  const server = createServer((request, response) => void awake.then(() => serve(request, response)));
  const [awake, asked] = [once(server, "wake"), once(server, "request")];
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const files = { "roundtable.yaml": { mcp_servers: { slow: { url } } } };
  return { url, files, asked, wake: () => server.emit("wake") };
}
