// Gives a bot an MCP server's tool, and approves each call. The mock calls no tools.
import { query } from "roundtable";

const frames = query({
  roster: { bots: [{ name: "Ada", system_prompt: "Use your tool for sums.", tools: ["demo.get-sum"] }] },
  topic: "@Ada, what is 1,234 plus 4,321?",
  mcpServers: { demo: { command: "npx", args: ["--yes", "@modelcontextprotocol/server-everything"] } },
  approve: ({ name }) => name === "demo.get-sum",
});

for await (const frame of frames) {
  if (frame.type === "tool_result") console.log(`Tool: ${frame.content}`);
  if (frame.type === "complete") console.log(`${frame.speaker}: ${frame.text}`);
}
