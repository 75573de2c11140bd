import type { Command } from "../protocol/commands.js";
import { Refusal } from "../protocol/errors.js";
import type { Draft } from "../protocol/events.js";
import { apply, statusAfter } from "../protocol/fold.js";
import type { Frame } from "../protocol/frames.js";
import { nameKey } from "../protocol/names.js";
import type { Claim, Seat, SessionState } from "../protocol/state.js";
import type { OwnedLog, Receipt } from "../store/log.js";
import type { Call } from "./call.js";
import { type Plan, planCommand } from "./commands.js";
import { DecisionCall } from "./decision-call.js";
import { nextStep } from "./next-step.js";
import { ReplyCall } from "./reply-call.js";
import { type Cause, stamp } from "./stamp.js";
import type { World } from "./world.js";

/** Messages drop at most this many decisions in a row, so that a busy room does not starve the bots. */
const MAX_DROPS = 2;

/**
 * One live session. Commands and the turn loop take turns at the log, one job at a time, so each sees a state
 * that is stored and whole. Model calls run between those jobs, never inside one.
 */
export class Session {
  private jobs: Promise<unknown> = Promise.resolve();
  private call?: Call;
  private drops = 0;
  private stopped = false;

  constructor(
    readonly state: SessionState,
    private readonly log: OwnedLog,
    private readonly world: World,
    /** The turn loop could not write to the log. */
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Has the turn loop look at the state again. */
  nudge(): void {
    this.inTurn(() => this.advance()).catch(this.onFailure);
  }

  /** Resolves once the command is stored, with the `seq` of its last event. */
  submit(command: Command, actor: string): Promise<number | undefined> {
    return this.inTurn(async () => {
      if (this.stopped) throw new Refusal("shutting_down", "The session is closing. Try again in a moment.");
      const { id, ...body } = command;
      const receipt =
        id === undefined ? undefined : { key: `${nameKey(actor)}:${id}`, body: JSON.stringify(body) };
      const earlier = receipt && (await this.log.findReceipt(receipt.key, receipt.body));
      if (earlier?.sameBody) return earlier.seq;
      if (earlier) throw new Refusal("id_reused", "That id was used for a different command.");
      return this.carryOut(
        planCommand(this.state, this.world, command, actor),
        { actor, command_id: id },
        receipt,
      );
    });
  }

  /** What someone who arrives now has missed of the reply in progress. */
  catchUp(): Frame[] {
    return this.call instanceof ReplyCall ? this.call.catchUp() : [];
  }

  /** Ends the call under way, stores what there is of it, and does nothing more. */
  stop(): Promise<void> {
    return this.inTurn(async () => {
      this.stopped = true;
      if (this.call) await this.commit(await this.call.stop(), { closesCall: true });
    });
  }

  /** The turn loop: closes the call that has settled, then takes steps until there is something to wait for. */
  private async advance(): Promise<void> {
    if (this.stopped || this.call?.settled === false) return;
    if (this.call) await this.commit(this.call.close(), { closesCall: true });
    while (!this.call) {
      const step = nextStep(this.state, this.world.audience().unattended, this.world.random);
      switch (step.kind) {
        case "wait":
          return;
        case "record":
          await this.commit(step.events);
          break;
        case "speak":
          await this.beginReply(step.claim);
          break;
        case "decide":
        case "check_goal":
          this.begin(new DecisionCall(this.state, this.world, step.kind));
          break;
      }
    }
  }

  private async beginReply({ bot: speaker, by }: Claim): Promise<void> {
    const message_id = this.world.newId();
    const events: Draft[] = [{ type: "turn_start", message_id, speaker }];
    // Every other claim came from a decision that is already in the log.
    if (by === "mention")
      events.unshift({ type: "decision", action: "select_speaker", bot_name: speaker, by });
    await this.commit(events);
    const bot = this.state.bots.find(({ name }) => name === speaker) as Seat;
    this.begin(new ReplyCall(this.state, this.world, bot, message_id));
  }

  private begin(call: Call): void {
    this.call = call;
    void call.start().then(() => this.nudge());
  }

  private async carryOut(plan: Plan, cause: Cause, receipt?: Receipt): Promise<number | undefined> {
    const closesCall = this.overtakesCall(plan);
    const closing = closesCall ? ((await this.call?.stop()) ?? []) : [];
    // What closes a call is the command's doing only where it silenced a reply.
    const events = [
      ...closing.map((draft) =>
        draft.type === "complete" && draft.status === "interrupted" && plan.stopsReply === true
          ? { ...draft, ...cause }
          : draft,
      ),
      ...plan.events.map((draft) => ({ ...draft, ...cause })),
    ];
    const seq = events.length > 0 ? this.state.seq + events.length : undefined;
    await this.commit(events, { closesCall, receipt: receipt && { ...receipt, seq } });
    this.nudge();
    return seq;
  }

  /** Whether a command ends the call under way. Any change drops a decision, but plain messages only so often. */
  private overtakesCall({ events, stopsReply = false }: Plan): boolean {
    if (this.call instanceof ReplyCall) return stopsReply !== false;
    if (!this.call || events.length === 0) return false;
    const onlyTalk = events.every((event) => event.type === "message" && !event.mentions);
    return !onlyTalk || this.drops++ < MAX_DROPS;
  }

  /** Stores events, and only then folds and announces them. */
  private async commit(
    drafts: (Draft & Cause)[],
    also: { closesCall?: boolean; receipt?: Receipt } = {},
  ): Promise<void> {
    const events = stamp(this.state, this.world.now(), drafts);
    if (events.length > 0 || also.receipt)
      await this.log.append(events, statusAfter(this.state, events), also.receipt);
    if (also.closesCall) this.call = undefined;
    for (const event of events) {
      if (event.type === "decision") this.drops = 0;
      apply(this.state, event);
      this.world.emit(event);
    }
  }

  private inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.jobs.then(job);
    this.jobs = result.catch(() => {});
    return result;
  }
}
