import { WebSocket } from "ws";
import { Client } from "../client/client.js";
import { isStored } from "../client/is-stored.js";
import { InputError } from "../config/input-error.js";
import { apply, emptyState, statusOf } from "../protocol/fold.js";
import type { Frame, FrameOf } from "../protocol/frames.js";
import { type Chat, openChat } from "./chat/index.js";
import { plain } from "./plain.js";

/** How long a script waits for a lost server. A person at a terminal decides that for themselves. */
const PATIENCE_SECONDS = 60;

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Shows a live session until it ends or the person leaves. Resolves to the exit status. */
export async function join(address: string, options: { name?: string; token?: string }): Promise<number> {
  const url = socketUrl(address, options);
  const state = emptyState();
  /** Opened by the first welcome, so that failing to connect is one line and nothing else. */
  let chat: Chat | undefined;
  /** Until this event is here, `state` tells of the past: the replay is not through, or our own line is not in. */
  let awaitedSeq = 0;
  let inputEnded = false;
  let offline = false;
  let patience: NodeJS.Timeout | undefined;
  let settle: (outcome: number | InputError) => void;
  const settled = new Promise<number | InputError>((resolve) => {
    settle = resolve;
  });

  const client = new Client({
    url,
    WebSocket,
    onFrame,
    onDrop,
    onRefused: (refusal) => finish(new InputError(plain(refusal.message))),
  });

  function onFrame(frame: Frame): void {
    if (frame.type === "welcome") onWelcome(frame);
    chat?.show(frame);
    if (isStored(frame)) apply(state, frame);
    leaveIfDone();
  }

  function onWelcome({ last_seq, you }: FrameOf<"welcome">): void {
    awaitedSeq = last_seq;
    clearTimeout(patience);
    offline = false;
    if (chat) {
      chat.notice("Reconnected.");
      return;
    }
    chat = openChat({
      async send(command) {
        const { seq = 0 } = await client.send(command);
        awaitedSeq = Math.max(awaitedSeq, seq);
      },
      onInputEnd() {
        inputEnded = true;
        if (process.stdin.isTTY) leave();
        else leaveIfDone();
      },
      onLeave: leave,
    });
    if (you.name === null) chat.notice("You are only watching. Join with --name NAME to speak.");
  }

  function onDrop(reason: string): void {
    if (!chat) fail(`Cannot reach ${url.host} (${reason}). Is the server running?`);
    if (!chat || offline) return;
    offline = true;
    chat.notice(`Connection lost (${reason}). Reconnecting…`);
    if (process.stdin.isTTY) return;
    const lost = `${url.host} did not come back within ${PATIENCE_SECONDS} seconds.`;
    patience = setTimeout(() => fail(lost), PATIENCE_SECONDS * 1000);
  }

  function leaveIfDone(): void {
    if (state.seq < awaitedSeq) return;
    const status = statusOf(state);
    if (status === "ended" || (inputEnded && status !== "running")) leave();
  }

  function leave(): void {
    finish(0);
  }

  function fail(message: string): void {
    finish(1);
    process.stderr.write(`${plain(message)}\n`);
  }

  function finish(outcome: number | InputError): void {
    for (const signal of SIGNALS) process.off(signal, leave);
    clearTimeout(patience);
    chat?.close();
    client.close();
    settle(outcome);
  }

  for (const signal of SIGNALS) process.on(signal, leave);
  const outcome = await settled;
  if (outcome instanceof InputError) throw outcome;
  return outcome;
}

function socketUrl(address: string, { name, token }: { name?: string; token?: string }): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const path = url && /^(.*\/v1\/sessions\/[^/]+)(\/ws)?\/?$/.exec(url.pathname)?.[1];
  if (!path || !/^(ws|http)s?:$/.test(url.protocol)) {
    // The address is not repeated, since it may hold a token.
    throw new InputError(
      "That is not a session's address, which looks like ws://HOST:PORT/v1/sessions/ID/ws.",
    );
  }
  url.protocol = url.protocol.replace("http", "ws");
  url.pathname = `${path}/ws`;
  url.hash = "";
  if (name !== undefined) url.searchParams.set("name", name);
  // A token in the address is an invite to this very session, so it beats the one from the settings.
  if (token && !url.searchParams.has("token")) url.searchParams.set("token", token);
  return url;
}
