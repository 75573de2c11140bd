import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, vi } from "vitest";
import { serve } from "../support/cli.js";

export const until = (check) => vi.waitFor(check, { timeout: 30_000 });

/** Starts the real server with a session whose bot speaks only when asked, and gives its WebSocket address. */
export async function newSession() {
  const server = await serve(["--mock"], { env: { ROUNDTABLE_HEARTBEAT_SECONDS: "1" } });
  const roster = { turn_order: "manual", bots: [{ name: "Ada", system_prompt: "You are Ada." }] };
  const response = await fetch(new URL("/v1/sessions", server.url), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ roster }),
  });
  expect(response.status).toBe(201);
  return new URL(`/v1/sessions/${(await response.json()).id}/ws`, server.url.replace("http", "ws"));
}

/** A TCP proxy in front of `target`, whose connections can be cut or made to lose what the server sends. */
export async function proxyTo(target) {
  const links = new Set();
  const proxy = createServer((near) => {
    const far = connect(Number(target.port), target.hostname);
    const link = { near, far };
    links.add(link);
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) socket.on("error", () => cut(link)).on("close", () => cut(link));
  });
  function cut(link) {
    links.delete(link);
    link.near.destroy();
    link.far.destroy();
  }
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const url = new URL(target);
  url.port = String(proxy.address().port);

  const controls = {
    url,
    cut: () => links.forEach(cut),
    deafen: () => links.forEach(({ near, far }) => void far.unpipe(near).resume()),
    close() {
      proxy.close();
      controls.cut();
    },
  };
  onTestFinished(controls.close);
  return controls;
}
