// No checkpointer, and no hand-off messages in the history. LangSmith is off without its variables.
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { createSupervisor } from "@langchain/langgraph-supervisor";
import { ChatOpenAI } from "@langchain/openai";
import { BOTS, CHAIR, type Talk, TOPIC } from "../support/table.js";

export const talk: Talk = async ({ url, model, turns }, onText) => {
  const llm = new ChatOpenAI({ model, apiKey: "none", configuration: { baseURL: url } });
  const graph = createSupervisor({
    agents: BOTS.map(({ name, system_prompt }) =>
      createReactAgent({ llm, tools: [], name, prompt: system_prompt }),
    ),
    llm,
    prompt: CHAIR,
    outputMode: "last_message",
    addHandoffMessages: false,
  }).compile();
  const stream = await graph.stream(
    { messages: [{ role: "user", content: TOPIC }] },
    { streamMode: "messages", recursionLimit: 2 * turns + 10 },
  );
  for await (const [message] of stream) if (message.type === "ai") onText(message.text);
};
