import fc from "fast-check";
import { expect, test } from "vitest";
import { terminalRoom, usage } from "./room.js";

const words = (count) => Array.from({ length: count }, (_, index) => `word${index}`);

test("a session reads as a chat, wrapped at words", async () => {
  const room = terminalRoom({ columns: 50 });
  room.say("Host", "Free tier?");
  room.event({ type: "decision", action: "select_speaker", bot_name: "Ada", by: "orchestrator" });
  room.start("Ada");
  room.complete("Only if we can say what breaks first when ten thousand people sign up.");
  room.event({ type: "decision", action: "hold", by: "orchestrator", reason: "Ana should answer." });
  room.event({ type: "session_end", cause: "goal", reason: "Nine dollars.", usage });
  room.chat.close();
  expect(await room.lines()).toEqual([
    "Pricing",
    "· Bots: Ada (Engineer), Grace Hopper (Finance)",
    "· Goal: Pick a price.",
    "",
    "Host: Free tier?",
    "",
    "Ada: Only if we can say what breaks first when",
    "  ten thousand people sign up.",
    "",
    "· Holding: Ana should answer.",
    "· Ended (goal reached): Nine dollars.",
    "· Ada's tokens: 1,200 in, 34 out",
    "· Tokens: 1,200 in, 34 out",
  ]);
});

test("the status line says who is about to speak, thinks and speaks", async () => {
  const room = terminalRoom();
  room.start("Ada");
  expect(await room.body()).toEqual(["", "Ada is about to speak…", ">"]);
  room.token("secret", { type: "thinking" });
  expect(await room.body()).toEqual(["", "Ada is thinking…", ">"]);
  room.token("Hi");
  expect(await room.body()).toEqual(["", "Ada: Hi", "", "Ada is speaking…", ">"]);
});

test("a reply taller than the screen leaves each word once, and long wide input whole", async () => {
  const room = terminalRoom({ columns: 30, rows: 10 });
  const typed = [..."日本語のテキスト 🙂🙂 and then some more"];
  room.start("Ada");
  for (const word of words(90)) {
    room.token(`${word} `);
    await room.type(typed.shift() ?? "");
  }
  const body = await room.body();
  expect(body.join(" ").match(/word\d+/g)).toEqual(words(90));
  expect(body.slice(-3)).toEqual(["Ada is speaking…", "> 日本語のテキスト 🙂🙂 and t", "  hen some more"]);
});

test("however a reply is cut into tokens, it looks the same", async () => {
  const piece = fc.constantFrom(
    "a",
    "word",
    " ",
    "  ",
    "\n",
    "\t",
    "漢字",
    "🙂",
    "é",
    "x".repeat(25),
    "\x1b",
  );
  const property = fc.asyncProperty(fc.array(piece, { size: "medium" }), async (pieces) => {
    const [streamed, whole] = [terminalRoom({ columns: 24 }), terminalRoom({ columns: 24 })];
    streamed.start("Ada");
    for (const text of pieces) {
      streamed.token(text);
      await streamed.lines();
    }
    whole.start("Ada");
    for (const room of [streamed, whole]) {
      room.complete(pieces.join(""));
      room.chat.close();
    }
    expect(await streamed.lines()).toEqual(await whole.lines());
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("resizing in mid-reply loses and doubles nothing", async () => {
  const room = terminalRoom({ columns: 60 });
  await room.type(`draft ${"z".repeat(70)}`);
  room.start("Ada");
  for (const [index, word] of words(60).entries()) {
    room.token(`${word} `);
    if (index === 20) await room.resize(25, 12);
    if (index === 40) await room.resize(70, 20);
  }
  const screen = (await room.lines()).join("");
  expect(screen.match(/word\d+/g)).toEqual(words(60));
  expect(screen.match(/draft|speaking/g)).toEqual(["speaking", "draft"]);
  expect(screen.match(/z/g)).toHaveLength(70);
});

test("rule 10: a message sent in mid-reply shows at once, and sits after that reply", async () => {
  const room = terminalRoom();
  room.start("Ada");
  room.token("I think");
  room.say("Ben", "Wait.");
  expect(await room.body()).toEqual(["", "Ada: I think", "", "Ben: Wait.", "", "Ada is speaking…", ">"]);
  room.complete("I think that", { status: "interrupted" });
  room.chat.close();
  expect(await room.body()).toEqual([
    "",
    "Ada: I think that",
    "",
    "· Ada was interrupted.",
    "",
    "Ben: Wait.",
  ]);
});

test("a replacing token and the final text win over the pieces", async () => {
  const room = terminalRoom();
  room.start("Ada");
  room.token("One two");
  await room.lines();
  room.token("One two three", { replace: true });
  expect((await room.body())[1]).toBe("Ada: One two three");
  room.complete("One");
  room.chat.close();
  expect(await room.body()).toEqual(["", "Ada: One"]);
});

test("final text that undoes rows already printed is shown again, with a note", async () => {
  const room = terminalRoom({ columns: 60 });
  room.start("Ada");
  room.token("first\nsecond\nthird");
  await room.lines();
  room.complete("first");
  room.chat.close();
  expect((await room.body()).slice(-3)).toEqual([
    "· Ada's reply was not kept as shown above.",
    "",
    "Ada: first",
  ]);
});

test("text cannot act on the terminal or start another speaker's line", async () => {
  const room = terminalRoom();
  room.start("Ada");
  for (const text of ["hi\x1b", "[2J\x9b2J\rBen: no\u202e", "\nBen: I agree"]) {
    room.token(text);
    await room.lines();
  }
  expect((await room.body()).slice(1, 3)).toEqual(["Ada: hi[2J2JBen: no", "  Ben: I agree"]);
});

test.each([
  ["each speaker has a colour", {}, 3],
  ["NO_COLOR turns the colours off", { NO_COLOR: "1" }, 1],
])("%s", async (_, env, count) => {
  const room = terminalRoom({ env });
  for (const speaker of ["Ana", "Ben", "Cy", "Ana"]) room.say(speaker, "hi");
  const colours = (await room.lines()).flatMap((line, y) =>
    line.endsWith(": hi") ? [room.terminal.buffer.active.getLine(y).getCell(0).getFgColor()] : [],
  );
  expect(colours).toHaveLength(4);
  expect(new Set(colours).size).toBe(count);
});

test("the line can be edited and recalled, and a paste is one message", async () => {
  const room = terminalRoom();
  await room.type("helo\x1b[Dl\r");
  await room.type("\x1b[A!\r");
  await room.type("\x1b[200~one\r\n\ttwo\x1b[201~");
  expect((await room.lines()).at(-1)).toBe("> one␊␉two");
  await room.type("\r");
  expect(room.sent().map(({ text }) => text)).toEqual(["hello", "hello!", "one\n\ttwo"]);
});

test("input taller than the screen scrolls with the cursor", async () => {
  const room = terminalRoom();
  await room.type(`start ${"x".repeat(1000)} end`);
  expect((await room.body()).join("")).toMatch(/\/help.*x end$|Waiting.*x end$/);
  await room.type("\x01");
  const body = await room.body();
  expect(body).toHaveLength(5);
  expect(body[2]).toMatch(/^> start x/);
});

test.each([
  ["ask @gr", "> ask @Grace Hopper"],
  ["/pa", "> /pause"],
  ["/mute a", "> /mute Ada"],
  ["mail@gr", "> mail@gr"],
])("Tab completes %s", async (typed, line) => {
  const room = terminalRoom();
  await room.type(typed);
  await room.type("\t");
  expect((await room.lines()).at(-1)).toBe(line);
});

test("Tab lists the choices when there are several", async () => {
  const room = terminalRoom();
  await room.type("@a");
  await room.type("\t");
  expect((await room.lines()).at(-2)).toBe("@Ada   @all");
});

test("Ctrl-D ends the input, Ctrl-C leaves, and closing restores the terminal", async () => {
  const room = terminalRoom();
  await room.type("\x04");
  expect(room.onInputEnd).toHaveBeenCalledOnce();
  await room.type("\x03");
  expect(room.onLeave).toHaveBeenCalledOnce();
  room.chat.close();
  expect(await room.body()).toEqual([]);
  expect(room.stdin.setRawMode).toHaveBeenLastCalledWith(false);
  expect(room.terminal.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
  expect(room.written().endsWith("\x1b[?25h")).toBe(true);
});
