import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A web service that counts its calls, and the settings that make it the tool `pay`. `to: "hang"` never answers. */
export async function payments(entry = {}) {
  const hits = [];
  const server = createServer((request, response) => {
    const hit = { to: new URL(request.url, "http://x").searchParams.get("to"), left: false };
    hits.push(hit);
    response.on("close", () => {
      hit.left = !response.writableEnded;
    });
    if (hit.to !== "hang") response.end(hit.to === "big" ? "word ".repeat(6000) : `Paid ${hit.to}.`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const pay = {
    description: "Pays someone.",
    url: `http://127.0.0.1:${server.address().port}/pay?to={to}`,
    parameters: { type: "object", properties: { to: { type: "string" } }, required: ["to"] },
    ...entry,
  };
  return { hits, files: { "roundtable.yaml": { http_tools: { pay } } } };
}
