import { replyPrompt } from "../bot/prompt.js";
import { writeReply } from "../bot/reply.js";
import { type Model, ModelError, type Prompt } from "../models/model.js";
import { volunteers } from "../orchestrator/eligibility.js";
import type { Fault } from "../protocol/errors.js";
import type { Draft, ReplyStatus } from "../protocol/events.js";
import type { FrameOf } from "../protocol/frames.js";
import { modelChoice } from "../protocol/roster.js";
import {
  type Claim,
  canSpeak,
  FAILURES_BEFORE_SKIP,
  type Message,
  type Seat,
  type SessionState,
} from "../protocol/state.js";
import { NO_USAGE } from "../protocol/usage.js";
import { Call, faultOf } from "./call.js";
import { isNearlyFull, spaceIn } from "./summarise.js";
import type { World } from "./world.js";

const BACKOFF_MS = 250;

export type TurnHead = Pick<FrameOf<"token">, "message_id" | "speaker" | "to">;
type PieceType = "token" | "thinking";

/** A bot's reply. Until it is given a turn it is a guess: nobody hears it, and it leaves only its cost. */
export class ReplyCall extends Call {
  private readonly soFar = { thinking: "", token: "" };
  private ending: ReplyStatus = "interrupted";
  private readonly heard: number;

  constructor(
    state: SessionState,
    world: World,
    readonly bot: Seat,
    private turn?: TurnHead,
  ) {
    super(state, world);
    this.heard = state.messages.length;
  }

  /** Whether this guess is still the reply that its bot would be asked for now. */
  fits({ bot, to }: Claim): boolean {
    const sound = !this.failure && !this.signal.aborted && this.state.messages.length === this.heard;
    return sound && bot === this.bot.name && to === undefined;
  }

  /** Makes a guess the real reply, and lets out what it has written. */
  giveTurn(turn: TurnHead): void {
    this.turn = turn;
    for (const { type, text } of this.catchUp()) if (text !== "") this.world.emit({ type, ...turn, text });
  }

  /** What someone who arrives now has missed of this reply. */
  catchUp(): FrameOf<PieceType>[] {
    const { turn, soFar } = this;
    const types: PieceType[] = soFar.thinking ? ["thinking", "token"] : ["token"];
    return turn ? types.map((type) => ({ type, ...turn, text: soFar[type], replace: true })) : [];
  }

  protected async work(): Promise<void> {
    const { world, bot, signal, onUsage } = this;
    const model = world.modelFor(modelChoice(this.state.roster, bot));
    this.model = model;
    const to = this.turn?.to;
    const promptOf = (state: SessionState): Prompt => replyPrompt(state, bot, to);
    if (!this.turn) await refuseUnfitGuess(model, this.state, promptOf);
    if (bot.failures > 0)
      await world.sleep(BACKOFF_MS * 2 ** (bot.failures - 1) * (0.5 + world.random()), signal);

    const pass = (type: PieceType, text: string): void => {
      if (signal.aborted) return;
      this.soFar[type] += text;
      if (this.turn) world.emit({ type, ...this.turn, text });
    };
    const job = {
      ...{ bot, to, model, signal, onUsage },
      people: world.audience().people,
      onText: (text: string) => pass("token", text),
      onThinking: (text: string) => pass("thinking", text),
    };
    const ending = await this.fitting(model, promptOf, (state) => writeReply({ ...job, state }));
    if (!signal.aborted) this.ending = this.soFar.token === "" ? "empty" : ending;
  }

  protected outcome(): Draft[] {
    if (!this.turn) return this.spend("guess");
    const error = this.failure ? faultOf(this.failure) : undefined;
    const status = error ? "failed" : this.ending;
    const complete: Draft = {
      type: "complete",
      ...this.turn,
      text: this.soFar.token,
      status,
      model: this.modelId,
      usage: this.usage,
      error,
    };
    return status === "failed" || status === "empty" ? [complete, ...this.afterFailure(error)] : [complete];
  }

  /** Skips a bot that keeps failing, and pauses when no other could do better. */
  private afterFailure(error: Fault | undefined): Draft[] {
    const { state, bot } = this;
    const able = state.bots.filter((other) => other !== bot && canSpeak(other));
    // Bots that speak only when asked cannot carry on a table for one that speaks by itself.
    const others = bot.talkativeness === 0 ? able : volunteers(able);
    const exhausted = bot.failures + 1 >= FAILURES_BEFORE_SKIP;
    const cause = error ?? {
      code: "empty_replies",
      message: `${this.modelId} keeps giving empty replies. Raise max_tokens if it thinks before it answers, or try another model.`,
    };
    if ((exhausted && others.length === 0) || this.wouldFailAll(others)) {
      return [{ type: "session_update", status: "paused", reason: "No bot is able to reply.", error: cause }];
    }
    if (!exhausted) return [];
    const reason = `${bot.name} gave no reply ${FAILURES_BEFORE_SKIP} times in a row, and is skipped until a person acts.`;
    return [
      {
        type: "session_update",
        reason,
        error: { code: "bot_skipped", message: `${reason} ${cause.message}` },
      },
    ];
  }

  private wouldFailAll(others: Seat[]): boolean {
    const reach = this.failure instanceof ModelError && this.failure.reach;
    if (!reach) return false;
    const own = modelChoice(this.state.roster, this.bot);
    return others
      .map((other) => modelChoice(this.state.roster, other))
      .every(
        ({ provider, model }) => provider === own.provider && (reach === "provider" || model === own.model),
      );
  }
}

/** A guess must not queue ahead of the decision, nor start a summary that may not be needed. */
async function refuseUnfitGuess(
  model: Model,
  state: SessionState,
  promptOf: (state: SessionState) => Prompt,
): Promise<void> {
  const { parallel, contextWindow } = await model.facts();
  const space = spaceIn(contextWindow, state, promptOf);
  if (!parallel || (space && isNearlyFull(space))) throw new Error("No guess is made.");
}

/** Closes the turn that a dead process left open. Its text and its cost died with that process. */
export function abandonedReply({ message_id, speaker, to }: Message): Draft {
  const usage = { ...NO_USAGE, estimated: true } as const;
  return {
    type: "complete",
    message_id,
    speaker,
    to,
    text: "",
    status: "interrupted",
    model: "unknown",
    usage,
  };
}
