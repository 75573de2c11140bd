import assert from "node:assert/strict";
import { Child, PYTHON } from "./child.js";
import type { Provider } from "./provider.js";
import { Roundtable } from "./roundtable.js";
import { type Heat, type Outcome, timeHeat } from "./stopwatch.js";
import { BOTS, type Script, type Tally, TOPIC } from "./table.js";

export const OURS = "Roundtable";
export const BARE = "bare openai loop";
export const AUTOGEN = "AutoGen";
export const AUTOGEN_REORDERED = "AutoGen, prompt reordered";

const PEERS = {
  [BARE]: () => Child.typescript("peers/main.ts", "bare"),
  "LangGraph supervisor": () => Child.typescript("peers/main.ts", "langgraph"),
  "OpenAI Agents": () => Child.typescript("peers/main.ts", "agents"),
  [AUTOGEN]: () => new Child(PYTHON, ["peers/autogen.py"]),
  [AUTOGEN_REORDERED]: () => new Child(PYTHON, ["peers/autogen.py", "--reordered"]),
};

export type Name = typeof OURS | keyof typeof PEERS;

export const FRAMEWORKS: Name[] = ["LangGraph supervisor", "OpenAI Agents", AUTOGEN];

export interface Contender {
  /** Fails unless every reply of the script was streamed. */
  run(script: Script, sessions?: number, staggerMs?: number): Promise<Outcome & { tally: Tally }>;
  stop(): Promise<void>;
}

export async function startContender(name: Name, provider: Provider): Promise<Contender> {
  const subject = name === OURS ? await Roundtable.start(provider) : PEERS[name]();
  const time = (heat: Heat): Promise<Outcome> =>
    subject instanceof Roundtable
      ? timeHeat(subject.talk, heat, async () => (await subject.child.usage()).cpuMs)
      : subject.ask({ ...heat, bots: BOTS, topic: TOPIC });
  return {
    async run(script, sessions = 1, staggerMs = 0) {
      const job = await provider.job(script);
      const outcome = await time({ ...job, sessions, staggerMs });
      assert.equal(outcome.replies, sessions * script.turns, `${name} streamed ${outcome.replies} replies`);
      return { ...outcome, tally: await provider.tally(job) };
    },
    stop: () => subject.stop(),
  };
}
