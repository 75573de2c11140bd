// Relays one reply to every client for each line of input. With `--merged`, it joins the tokens of each 25 ms.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import OpenAI from "openai";
import { Server } from "socket.io";
import { type Job, TOPIC } from "../support/table.js";

const MERGE_MS = 25;

const isMerged = process.argv.includes("--merged");
const http = createServer();
const io = new Server(http, { transports: ["websocket"], perMessageDeflate: false, serveClient: false });
http.listen(0, "127.0.0.1", () => console.log(`ws://127.0.0.1:${(http.address() as AddressInfo).port}`));

for await (const line of createInterface(process.stdin)) {
  const { url, model }: Job = JSON.parse(line);
  const stream = await new OpenAI({ baseURL: url, apiKey: "none" }).chat.completions.create({
    model,
    messages: [{ role: "user", content: TOPIC }],
    stream: true,
  });
  let text = "";
  const flush = (): void => {
    if (text) io.emit("token", { speaker: "Ada", text });
    text = "";
  };
  const timer = isMerged ? setInterval(flush, MERGE_MS) : undefined;
  for await (const chunk of stream) {
    text += chunk.choices[0]?.delta.content ?? "";
    if (!isMerged) flush();
  }
  clearInterval(timer);
  flush();
  console.log("{}");
}
