import { get } from "node:http";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

/** Reads a stream of server-sent events into `events`, each with its `id`, `event` and parsed `data`. */
export async function listen(url, headers = {}) {
  const response = await new Promise((resolve, reject) => get(url, { headers }, resolve).on("error", reject));
  onTestFinished(() => void response.destroy());
  const events = [];
  let fields = {};
  const lines = createInterface({ input: response });
  lines.on("error", () => {});
  lines.on("line", (line) => {
    const [, name, value] = /^(\w+): (.*)$/s.exec(line) ?? [];
    if (name) fields[name] = name === "data" ? JSON.parse(value) : value;
    if (line !== "") return;
    events.push(fields);
    fields = {};
  });
  const closed = new Promise((resolve) => response.on("close", resolve));
  return { status: response.statusCode, headers: response.headers, events, closed };
}
