import { setTimeout as sleep } from "node:timers/promises";
import { type Job, now, OPENING, type Talk } from "./table.js";

export interface Heat extends Job {
  sessions: number;
  /** Between the starts of sessions, so that their turns do not fall together. */
  staggerMs: number;
}

export interface Outcome {
  replies: number;
  /** From the last piece of each reply to the first of the next. */
  silencesMs: number[];
  cpuMs: number;
}

/** `peers/autogen.py` has the same in Python. */
export async function timeHeat(talk: Talk, heat: Heat, cpuMs: () => Promise<number>): Promise<Outcome> {
  const silencesMs: number[] = [];
  let replies = 0;
  const session = async (index: number): Promise<void> => {
    await sleep(index * heat.staggerMs);
    let heardAt: number | undefined;
    await talk(heat, (text) => {
      if (text === "") return;
      if (text.startsWith(OPENING)) {
        replies++;
        if (heardAt) silencesMs.push(now() - heardAt);
      }
      heardAt = now();
    });
  };
  const before = await cpuMs();
  await Promise.all(Array.from({ length: heat.sessions }, (_, index) => session(index)));
  return { replies, silencesMs, cpuMs: (await cpuMs()) - before };
}
