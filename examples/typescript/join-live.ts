// Sits at a live table and speaks. With a server's address as its argument, the session runs there.
import { createEngine } from "roundtable";

const engine = await createEngine({ url: process.argv[2], token: process.env.ROUNDTABLE_TOKEN });
try {
  const session = await engine.start({
    roster: { bots: [{ name: "Ada", system_prompt: "You ask what breaks first." }] },
  });
  for await (const frame of session.frames({ name: "Sam" })) {
    if (frame.type === "welcome" && frame.last_seq === 1)
      await session.send({ type: "say", text: "@Ada, may we ship on Friday?" }, { name: "Sam" });
    if (frame.type === "message" || frame.type === "complete") console.log(`${frame.speaker}: ${frame.text}`);
    if (frame.type === "complete") await session.send({ type: "end" });
    if (frame.type === "session_end") break;
  }
} finally {
  await engine.close();
}
