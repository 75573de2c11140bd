import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { createEngine } from "../../src/sdk/index.js";
import { scratch } from "../support/cli.js";
import { BOTS, openServer, provider } from "../support/table.js";

export const roster = { bots: BOTS, speculate: false };

export async function all(frames) {
  const seen = [];
  for await (const frame of frames) seen.push(frame);
  return seen;
}

export async function inProcess(options, files = { "roundtable.yaml": {} }) {
  const fake = await provider(options);
  const config = `${scratch(files)}/roundtable.yaml`;
  return { fake, where: { config, env: { ...fake.env, ROUNDTABLE_DATA_DIR: scratch() } } };
}

export async function onServer(options, files) {
  const fake = await provider(options);
  const token = "operator-0123456789abcdef";
  const { url } = await openServer({ env: { ...fake.env, ROUNDTABLE_TOKEN: token }, files });
  return { fake, where: { url, token } };
}

export const PLACES = [
  ["in the process", inProcess],
  ["on a server", onServer],
];

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export async function recordOf(where, id) {
  const engine = await createEngine(where);
  return (await engine.open(id)).record().finally(engine.close);
}
