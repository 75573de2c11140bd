/** The conversation that every contender is given. */
export const TOPIC = "Should we put a cache in front of the price service before the spring sale?";

export const BOTS = Object.entries({
  Ada: "Staff engineer",
  Bo: "Product manager",
  Cy: "Designer",
  Di: "Accountant",
}).map(([name, role]) => ({
  name,
  role,
  system_prompt: `You are the team's ${role.toLowerCase()} and have seen a launch go wrong before. You speak in short, plain sentences and name one concrete risk or one concrete remedy each time. You never praise. When someone offers a real safeguard, you say that it will do, and offer to own a part of the work.`,
}));

export const CHAIR = `You chair a group chat. After each message, choose who speaks next.\n${BOTS.map(
  ({ name, role }) => `- ${name}: ${role}`,
).join("\n")}`;

/** Opens each reply, before the turn's number. So the provider and the stopwatch need no state of a session. */
export const OPENING = "Point";

/** What the provider does for one model name. */
export interface Script {
  /** After this many replies, the chair selects nobody. */
  turns: number;
  chunks: number;
  decideMs?: number;
  firstTokenMs?: number;
  /** Between chunks. Without it they are written in one go. */
  chunkMs?: number;
  /** Each reply ends by addressing the bot that will be chosen, or one that will not. */
  addresses?: "right" | "wrong";
  /** Each chunk is the time at which it was written. */
  stamped?: boolean;
  comparePrompts?: boolean;
}

/** What the provider saw of one kind of caller. */
export interface Seen {
  calls: number;
  chars: number;
  repeatedChars: number;
}

export type Tally = Record<"chair" | "bots", Seen>;

export interface Job {
  url: string;
  model: string;
  turns: number;
}

/** Runs one session, and hands on each piece of a reply as a user would get it. */
export type Talk = (job: Job, onText: (text: string) => void) => Promise<void>;

/** Milliseconds on a clock that all processes share. */
export const now = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;
