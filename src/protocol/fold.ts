import type { EventOf, SessionEvent, ShownBot, Status } from "./events.js";
import { nameKey } from "./names.js";
import {
  canSpeak,
  emptyState,
  type Message,
  type Seat,
  type SessionState,
  statusOf,
  wasSaid,
} from "./state.js";
import { addUsage } from "./usage.js";

export { emptyState, type SessionState, statusOf } from "./state.js";

export function fold(events: Iterable<SessionEvent>): SessionState {
  const state = emptyState();
  for (const event of events) apply(state, event);
  return state;
}

/** The status that `events` would lead to, with `state` left as it is. */
export function statusAfter(state: SessionState, events: SessionEvent[]): Status {
  // Status depends on whether there are messages, not on what they say, so one stands in for them all.
  const message = state.open?.message ?? state.messages[0];
  const standIn = message && { ...message };
  const copy: SessionState = {
    ...state,
    bots: state.bots.map((bot) => ({ ...bot })),
    names: new Map(),
    messages: standIn ? [standIn] : [],
    open: state.open && standIn && { ...state.open, message: standIn },
    floor: [...state.floor],
  };
  for (const event of events) apply(copy, event);
  return statusOf(copy);
}

/** Moves `state` on by one event. It works in place, so that a long log folds in linear time. */
export function apply(state: SessionState, event: SessionEvent): void {
  state.seq = event.seq;
  if (event.type !== "session_end" && "usage" in event && event.usage) {
    state.usage = addUsage(state.usage, event.usage);
  }
  switch (event.type) {
    case "session_start":
      start(state, event);
      break;
    case "message":
      hear(state, event);
      break;
    case "decision":
      decide(state, event);
      break;
    case "turn_start":
      openTurn(state, event);
      break;
    case "complete":
      closeTurn(state, event);
      break;
    case "session_update":
      updateSettings(state, event);
      updateBots(state, event);
      updateStatus(state, event);
      break;
    case "spend":
      if (event.purpose === "goal_check") state.turnsSinceGoalCheck = 0;
      break;
    case "session_end":
      state.end = { cause: event.cause, reason: event.reason };
      state.floor = [];
      break;
  }
}

function start(state: SessionState, { session_id, roster }: EventOf<"session_start">): void {
  state.id = session_id;
  state.roster = roster;
  state.goal = roster.goal ?? null;
  state.instructions = roster.instructions ?? null;
  state.limits = roster.limits;
  for (const bot of roster.bots) seat(state, bot);
}

function seat(state: SessionState, bot: ShownBot): void {
  state.bots.push({ ...bot, muted: false, failures: 0, lastTurn: 0 });
  state.names.set(nameKey(bot.name), { name: bot.name, from: "bot" });
}

function seatOf(state: SessionState, name: string): Seat | undefined {
  return state.bots.find((bot) => bot.name === name);
}

/** A person has acted: a hold lifts, the streak starts again, and skipped bots get another chance. */
function wake(state: SessionState): void {
  if (state.messages.length > 0) state.hold = undefined;
  state.streak = 0;
  for (const bot of state.bots) bot.failures = 0;
}

function hear(state: SessionState, event: EventOf<"message">): void {
  const { message_id, seq, at, speaker, text } = event;
  state.messages.push({ message_id, seq, at, speaker, from: "person", text });
  state.names.set(nameKey(speaker), { name: speaker, from: "person" });
  state.lastSpeaker = undefined;
  wake(state);
  if (event.interrupt) state.floor = state.floor.filter(({ by }) => by !== "mention");
  for (const bot of event.mentions ?? []) {
    if (!state.floor.some((claim) => claim.bot === bot)) state.floor.push({ bot, by: "mention" });
  }
}

function decide(state: SessionState, { action, bot_name, by, reason }: EventOf<"decision">): void {
  if (action === "hold") state.hold = { by, reason };
  // A mention's claim is on the floor already, since its message.
  if (action !== "select_speaker" || bot_name === undefined || by === "mention") return;
  if (by === "host") wake(state);
  if (by === "turn_order") state.nextInRound = state.bots.findIndex((bot) => bot.name === bot_name) + 1;
  state.hold = undefined;
  const others = state.floor.filter((claim) => claim.bot !== bot_name);
  state.floor = others.toSpliced(others.findLastIndex((claim) => claim.by === "host") + 1, 0, {
    bot: bot_name,
    by,
  });
}

function openTurn(state: SessionState, { message_id, seq, at, speaker }: EventOf<"turn_start">): void {
  const message: Message = { message_id, seq, at, speaker, from: "bot", text: "" };
  const claim = state.floor.find(({ bot }) => bot === speaker);
  state.floor = state.floor.filter((other) => other !== claim);
  state.messages.push(message);
  state.open = { message, claim };
  state.turns += 1;
  state.streak += 1;
  state.turnsSinceGoalCheck += 1;
  const bot = seatOf(state, speaker);
  if (bot) bot.lastTurn = seq;
}

function closeTurn(state: SessionState, { text, status, speaker, actor }: EventOf<"complete">): void {
  if (!state.open) return;
  const { message, claim } = state.open;
  state.open = undefined;
  message.text = text;
  message.status = status;
  if (wasSaid(message)) state.replies += 1;

  const bot = seatOf(state, speaker);
  if (!bot) return;
  const failed = status === "failed" || status === "empty";
  // A pause, a shutdown or a crash before the first word: nobody chose to silence this bot.
  const putOff = status === "interrupted" && text === "" && actor === undefined;
  if (failed || putOff) {
    // Whoever asked for this bot is still owed an answer.
    if (claim?.by === "mention" || claim?.by === "host") state.floor.unshift(claim);
  } else if (state.messages.at(-1) === message) {
    state.lastSpeaker = speaker;
  }
  bot.failures = failed ? bot.failures + 1 : 0;
  if (!canSpeak(bot)) dropClaims(state, speaker);
}

function dropClaims(state: SessionState, name: string): void {
  state.floor = state.floor.filter((claim) => claim.bot !== name);
}

function updateSettings(
  state: SessionState,
  { goal, instructions, limits }: EventOf<"session_update">,
): void {
  if (goal !== undefined) state.goal = goal;
  if (goal) wake(state);
  if (instructions !== undefined) state.instructions = instructions;
  if (limits) state.limits = { ...state.limits, ...limits };
}

function updateBots(state: SessionState, event: EventOf<"session_update">): void {
  const { bot_added, bot_changed, bot_removed } = event;
  if (bot_added) {
    seat(state, bot_added);
    wake(state);
  }
  const changed = bot_changed && seatOf(state, bot_changed.name);
  if (changed) {
    if (changed.muted && bot_changed.muted === false) wake(state);
    // A model's name means nothing to another provider.
    if (bot_changed.provider && bot_changed.provider !== changed.provider) changed.model = undefined;
    Object.assign(changed, bot_changed, { failures: 0 });
    if (changed.muted) dropClaims(state, changed.name);
  }
  if (bot_removed !== undefined) {
    if (state.bots.findIndex((bot) => bot.name === bot_removed) < state.nextInRound) state.nextInRound -= 1;
    state.bots = state.bots.filter((bot) => bot.name !== bot_removed);
    dropClaims(state, bot_removed);
  }
}

function updateStatus(state: SessionState, { status, reason, error }: EventOf<"session_update">): void {
  if (status === "paused") state.pause = { reason, error };
  if (status !== "running") return;
  if (state.end) {
    state.turns = 0;
    state.replies = 0;
    state.turnsSinceGoalCheck = 0;
  }
  const { streak, pause, end } = state;
  state.pause = undefined;
  state.end = undefined;
  wake(state);
  // Coming back from a pause is no answer to a table that was waiting for one.
  if (pause && !end) state.streak = streak;
}
