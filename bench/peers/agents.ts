// A chair hands off to one bot in each run. Only what was said is carried into the next.
import { Agent, type AgentInputItem, OpenAIProvider, Runner, setTracingDisabled, user } from "@openai/agents";
import { BOTS, CHAIR, type Talk, TOPIC } from "../support/table.js";

setTracingDisabled(true);

export const talk: Talk = async ({ url, model, turns }, onText) => {
  const modelProvider = new OpenAIProvider({ baseURL: url, apiKey: "none", useResponses: false });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const handoffs = BOTS.map(
    ({ name, system_prompt }) => new Agent({ name, model, instructions: system_prompt }),
  );
  const chair = new Agent({ name: "Chair", model, instructions: CHAIR, handoffs });
  const said: AgentInputItem[] = [user(TOPIC)];
  for (let turn = 0; turn < turns; turn++) {
    const result = await runner.run(chair, said, { stream: true });
    for await (const text of result.toTextStream()) onText(text);
    await result.completed;
    said.push(user(`${result.lastAgent?.name}: ${result.finalOutput}`));
  }
};
