// Continues a stored session. The second call could come from another process, days later.
import { ask } from "roundtable";

const first = await ask({
  roster: { bots: [{ name: "Ada", system_prompt: "You ask what breaks first." }] },
  topic: "@Ada, should we cache prices?",
});
console.log(`First: ${first.reply?.text}`);

const second = await ask({ sessionId: first.sessionId, text: "@Ada, and if it is only for a minute?" });
console.log(`Then: ${second.reply?.text}`);
