import { checkGoal, decide } from "../orchestrator/decide.js";
import type { Audience } from "../orchestrator/prompt.js";
import type { Decision } from "../orchestrator/tools.js";
import type { Draft, DraftOf } from "../protocol/events.js";
import { modelChoice } from "../protocol/roster.js";
import type { SessionState } from "../protocol/state.js";
import { Call, faultOf } from "./call.js";
import { eventsOf } from "./next-step.js";
import type { World } from "./world.js";

/** The orchestrator at work: choosing what happens next, or only checking the goal. */
export class DecisionCall extends Call {
  private readonly audience: Audience;
  private readonly askedAt: number;
  private decision?: Decision;

  constructor(
    private readonly state: SessionState,
    private readonly world: World,
    private readonly kind: "decide" | "check_goal",
  ) {
    super();
    this.audience = world.audience();
    this.askedAt = state.seq;
  }

  protected async work(): Promise<void> {
    const { state, audience, signal, onUsage } = this;
    const model = this.world.modelFor(modelChoice(state.roster, state.roster.orchestrator));
    this.model = model;
    this.decision = await (this.kind === "decide" ? decide : checkGoal)({
      state,
      audience,
      model,
      signal,
      onUsage,
    });
  }

  close(): Draft[] {
    const { decision, usage } = this;
    if (this.signal.aborted) return this.spent("dropped_decision");
    if (this.failure) {
      const reason = "The orchestrator failed.";
      return [
        ...this.spent("failed_decision"),
        { type: "session_update", status: "paused", reason, error: faultOf(this.failure) },
      ];
    }
    // In a busy room a decision outlives messages that it has not read. It may still pick a speaker, who
    // will read them, but it may not hold or end over them.
    const usable = this.state.seq === this.askedAt || decision?.action === "select_speaker";
    if (decision && usable) {
      return eventsOf({ ...decision, usage }, this.audience.unattended && this.world.audience().unattended);
    }
    return this.spent(this.kind === "decide" ? "dropped_decision" : "goal_check");
  }

  private spent(purpose: DraftOf<"spend">["purpose"]): Draft[] {
    // A goal check is recorded even when it was free: the record is what ends the round.
    const free = this.usage.input_tokens + this.usage.output_tokens === 0 && purpose !== "goal_check";
    return free ? [] : [{ type: "spend", purpose, model: this.modelId, usage: this.usage }];
  }
}
