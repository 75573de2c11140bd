import { WebSocket } from "ws";

const matches = (frame, wanted) =>
  typeof wanted === "function"
    ? wanted(frame)
    : Object.entries(wanted).every(([key, value]) => frame[key] === value);

/** A plain WebSocket client that keeps every frame. It resolves at the first frame, a welcome or a refusal. */
export async function connect(url, options = {}) {
  const socket = new WebSocket(url.replace(/^http/, "ws"), options);
  const frames = [];
  const watchers = new Set();
  let commands = 0;
  const changed = () => {
    for (const watcher of watchers) watcher();
  };
  socket.on("message", (data) => {
    frames.push(JSON.parse(String(data)));
    changed();
  });
  let failure = "";
  socket.on("error", (error) => {
    failure = error.message;
  });
  const closed = new Promise((resolve) => socket.on("close", resolve));
  closed.then(changed);

  const all = (wanted) => frames.filter((frame) => matches(frame, wanted));

  /** Resolves with the `count`th frame that matches, whether it has come already or comes later. */
  const until = (wanted, count = 1) =>
    new Promise((resolve, reject) => {
      let looked = 0;
      let found = 0;
      const giveUp = (why) => {
        watchers.delete(look);
        const seen = frames.slice(-15).map((frame) => JSON.stringify(frame).slice(0, 300));
        reject(new Error(`${why} before ${JSON.stringify(wanted) ?? wanted} #${count}:\n${seen.join("\n")}`));
      };
      const timer = setTimeout(giveUp, 40_000, "Timed out");
      const look = () => {
        while (looked < frames.length) {
          const frame = frames[looked++];
          if (matches(frame, wanted) && ++found === count) {
            watchers.delete(look);
            clearTimeout(timer);
            return resolve(frame);
          }
        }
        if (socket.readyState !== socket.CLOSED) return;
        clearTimeout(timer);
        giveUp(`Closed ${failure}`);
      };
      watchers.add(look);
      look();
    });

  /** Resolves with the command's `ack` or `error`. */
  const send = (command) => {
    const { id = `${prefix}${++commands}` } = command;
    const isAnswer = (frame) => frame.id === id && (frame.type === "ack" || frame.type === "error");
    const answer = until(isAnswer, all(isAnswer).length + 1);
    socket.send(JSON.stringify({ ...command, id }));
    return answer;
  };
  const prefix = `${crypto.randomUUID()}-`;

  await until({});
  return {
    socket,
    frames,
    closed,
    all,
    until,
    send,
    say: (text, more = {}) => send({ type: "say", text, ...more }),
    held: (count = 1) => until({ type: "decision", action: "hold" }, count),
    ended: (count = 1) => until({ type: "session_end" }, count),
    events: () => frames.filter((frame) => "session_id" in frame),
    speakers: () => all({ type: "complete" }).map((frame) => frame.speaker),
    /** What a client would show of a reply from its pieces. */
    streamed: (message_id) =>
      all({ type: "token", message_id }).reduce(
        (text, piece) => (piece.replace ? "" : text) + piece.text,
        "",
      ),
  };
}
