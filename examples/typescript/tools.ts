// Gives a bot a function of this program. The mock calls no tools, so use a real model to see it run.
import { ask, tool } from "roundtable";
import { z } from "zod";

const stock = tool({
  name: "stock",
  description: "How many of a product are in the warehouse.",
  parameters: z.object({ product: z.string() }),
  run({ product }) {
    console.log(`Looking up ${product}`);
    return { product, count: 41 };
  },
});

const { reply } = await ask({
  roster: { bots: [{ name: "Ada", system_prompt: "Look things up before you answer.", tools: ["stock"] }] },
  topic: "@Ada, how many kettles do we have?",
  tools: [stock],
});
console.log(`${reply?.speaker}: ${reply?.text}`);
