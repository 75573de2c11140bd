/** A program's own rule for who speaks next. It gives a bot's name, or null to hold. */
export type TurnOrder = (table: {
  /** The bots that are able to speak. */
  bots: { name: string; role?: string }[];
  /** What has been said aloud, oldest first. */
  messages: { speaker: string; from: "person" | "bot"; text: string }[];
  goal: string | null;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}) => string | null | Promise<string | null>;
