import { writeReply } from "../bot/reply.js";
import { ModelError } from "../models/model.js";
import { volunteers } from "../orchestrator/eligibility.js";
import type { Fault } from "../protocol/errors.js";
import type { Draft, ReplyStatus } from "../protocol/events.js";
import type { FrameOf } from "../protocol/frames.js";
import { modelChoice } from "../protocol/roster.js";
import {
  canSpeak,
  FAILURES_BEFORE_SKIP,
  type Message,
  type Seat,
  type SessionState,
} from "../protocol/state.js";
import { NO_USAGE } from "../protocol/usage.js";
import { Call, faultOf } from "./call.js";
import type { World } from "./world.js";

const BACKOFF_MS = 250;

/** A bot's turn, from its `turn_start` to its `complete`. */
export class ReplyCall extends Call {
  private readonly soFar = { thinking: "", token: "" };
  private ending: ReplyStatus = "interrupted";

  constructor(
    private readonly state: SessionState,
    private readonly world: World,
    readonly bot: Seat,
    private readonly head: Pick<FrameOf<"token">, "message_id" | "speaker" | "to">,
  ) {
    super();
  }

  /** What someone who arrives now has missed of this reply. */
  catchUp(): FrameOf<"token" | "thinking">[] {
    const types = this.soFar.thinking ? (["thinking", "token"] as const) : (["token"] as const);
    return types.map((type) => ({ ...this.piece(type, this.soFar[type]), replace: true }));
  }

  protected async work(): Promise<void> {
    const { state, world, bot, signal, onUsage } = this;
    const model = world.modelFor(modelChoice(state.roster, bot));
    this.model = model;
    if (bot.failures > 0)
      await world.sleep(BACKOFF_MS * 2 ** (bot.failures - 1) * (0.5 + world.random()), signal);
    const pass = (type: "token" | "thinking", text: string): void => {
      if (signal.aborted) return;
      this.soFar[type] += text;
      world.emit(this.piece(type, text));
    };
    const ending = await writeReply({
      state,
      bot,
      to: this.head.to,
      people: world.audience().people,
      model,
      signal,
      onUsage,
      onText: (text) => pass("token", text),
      onThinking: (text) => pass("thinking", text),
    });
    if (!signal.aborted) this.ending = this.soFar.token === "" ? "empty" : ending;
  }

  private piece(type: "token" | "thinking", text: string): FrameOf<"token" | "thinking"> {
    return { type, ...this.head, text };
  }

  close(): Draft[] {
    const error = this.failure ? faultOf(this.failure) : undefined;
    const status = error ? "failed" : this.ending;
    const complete: Draft = {
      type: "complete",
      ...this.head,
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
