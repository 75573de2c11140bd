// The least that does the job: no store, no server and no checks.
import OpenAI from "openai";
import { BOTS, CHAIR, type Talk, TOPIC } from "../support/table.js";

const tools: OpenAI.ChatCompletionTool[] = [
  {
    type: "function",
    function: {
      name: "select_speaker",
      parameters: { type: "object", properties: { bot_name: { enum: BOTS.map(({ name }) => name) } } },
    },
  },
];

export const talk: Talk = async ({ url, model, turns }, onText) => {
  const { completions } = new OpenAI({ baseURL: url, apiKey: "none" }).chat;
  const said = [TOPIC];
  const prompt = (system = ""): OpenAI.ChatCompletionMessageParam[] => [
    { role: "system", content: system },
    { role: "user", content: said.join("\n") },
  ];
  for (let turn = 0; turn < turns; turn++) {
    const choice = await completions.create({
      model,
      messages: prompt(CHAIR),
      tools,
      tool_choice: "required",
    });
    const call = choice.choices[0]?.message.tool_calls?.[0] as OpenAI.ChatCompletionMessageFunctionToolCall;
    const { bot_name } = JSON.parse(call.function.arguments);
    const messages = prompt(BOTS.find(({ name }) => name === bot_name)?.system_prompt);
    let reply = "";
    for await (const chunk of await completions.create({ model, messages, stream: true })) {
      const text = chunk.choices[0]?.delta.content ?? "";
      reply += text;
      onText(text);
    }
    said.push(`${bot_name}: ${reply}`);
  }
};
