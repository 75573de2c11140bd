import type { Draft, DraftOf } from "../protocol/events.js";
import { seatOf } from "../protocol/fold-talk.js";
import { lastResume, openUses } from "../protocol/fold-tools.js";
import { HOST, sameName } from "../protocol/names.js";
import type { Message, SessionState, ToolUse } from "../protocol/state.js";
import { NO_USAGE } from "../protocol/usage.js";
import type { ToolOutcome } from "../tools/toolbox.js";
import { Call } from "./call.js";
import type { Step } from "./next-step.js";
import type { World } from "./world.js";

const UNCERTAIN =
  "The call was cut off while it ran, so it may or may not have taken effect. Do not make it again; say so instead.";

/** One tool call as it runs. The log says that it has started before it does, so it is never started twice. */
export class ToolRun extends Call {
  private result?: ToolOutcome;

  constructor(
    state: SessionState,
    world: World,
    private readonly turn: Message,
    private readonly use: ToolUse,
  ) {
    super(state, world);
  }

  protected async work(): Promise<void> {
    const { world, signal } = this;
    const { call_id, name, allow, arguments: given = {} } = this.use;
    const granted = await world.toolbox.granted(seatOf(this.state, this.turn.speaker)?.tools ?? []);
    const tool = granted.find((one) => one.name === name);
    if (!tool || (tool.approval === "ask" && !allow)) {
      this.result = { status: "error", content: `You have no tool called ${JSON.stringify(name)} just now.` };
      return;
    }
    signal.throwIfAborted();
    const onSlow = (seconds: number): void => {
      const message = `${name} has been running for ${seconds} s.`;
      world.emit({ type: "warning", code: "tool_slow", message, call_id, to: this.turn.to });
    };
    const result = await world.toolbox.call(name, given, { signal, onSlow });
    if (!signal.aborted || result.status === "complete") this.result = result;
  }

  protected outcome(): Draft[] {
    return [this.result ? resultOf(this.turn, this.use, this.result) : cutOff(this.turn, this.use)];
  }
}

/** What the reply in progress does next, between its model calls. Calls run one at a time, in order. */
export function toolStep(state: SessionState, world: World, turn: Message): Step {
  const use = openUses(state).find(({ result }) => !result);
  if (!use) return { kind: "go_on", turn };
  if (use.allow || !use.needs_approval) return { kind: "run_tool", turn, use };
  const deny = (content: string): Draft => resultOf(turn, use, { status: "error", content });
  if (use.allow === false)
    return { kind: "record", events: [deny("A host denied this call. It was not made.")] };
  if (canBeAnswered(world, turn)) return { kind: "wait" };
  const approval: Draft = { type: "approval", call_id: use.call_id, allow: false, to: turn.to };
  const why = "This call was denied, because it needs approval and nobody is there to give it.";
  return { kind: "record", events: [approval, deny(why)] };
}

/** Only a whisper's parties hear of its calls. */
function canBeAnswered(world: World, { to }: Message): boolean {
  const { hosts, hostless } = world.audience();
  return to ? to.some((party) => [HOST, ...hosts].some((host) => sameName(host, party))) : !hostless;
}

export function starting({ message_id, speaker, to }: Message, use: ToolUse): Draft {
  const { call_id, name } = use;
  return {
    type: "tool_call",
    message_id,
    speaker,
    to,
    call_id,
    name,
    arguments: use.arguments,
    status: "executing",
  };
}

/** The result of a call that was running when it was stopped, or when its process died. */
export function cutOff(turn: Message, use: ToolUse): Draft {
  return { ...resultOf(turn, use, { status: "error", content: UNCERTAIN }), uncertain: true };
}

/** Closes a reply that no model call is writing: its calls that `closing` leaves open, then the turn. */
export function closeOpenTurn(state: SessionState, turn: Message, closing: Draft[] = []): Draft[] {
  const answered = closing.flatMap((draft) => (draft.type === "tool_result" ? draft.call_id : []));
  const left = openUses(state).filter(({ result, call_id }) => !result && !answered.includes(call_id));
  // With nothing to resume from, a process died in the first model call, and its text and cost died with it.
  const { text = "", model = "unknown", usage = { ...NO_USAGE, estimated: true } } = lastResume(state) ?? {};
  const { message_id, speaker, to } = turn;
  return [
    ...left.map((use) =>
      resultOf(turn, use, { status: "error", content: "The reply was stopped before this call." }),
    ),
    { type: "complete", message_id, speaker, to, text, status: "interrupted", model, usage },
  ];
}

function resultOf({ to }: Message, { call_id }: ToolUse, outcome: ToolOutcome): DraftOf<"tool_result"> {
  return { type: "tool_result", call_id, ...outcome, to };
}
