// The rules share no code with the orchestrator, so that a change to it cannot move the bar.
import { type Case, type Move, meets, type Scene } from "./case.js";

const WORD_CHAR = "[\\p{L}\\p{N}_]";

/** Each names the next speaker. Naming a person, or nobody, is a hold. */
const RULES = {
  always_hold: () => undefined,
  round_robin: nextInRound,
  speaker_before_last: speakerBeforeLast,
  leading_name: (scene) => leadingName(scene) ?? speakerBeforeLast(scene),
  any_mention: (scene) => firstMention(scene) ?? speakerBeforeLast(scene),
} satisfies Record<string, (scene: Scene) => string | undefined>;

export type Rule = keyof typeof RULES;
export const RULE_NAMES = Object.keys(RULES) as Rule[];

export function ruleIsRight(rule: Rule, { scene, expect }: Case): boolean {
  return meets(expect, moveTo(scene, RULES[rule](scene)));
}

/** The chance of being right by drawing anyone but the last speaker. */
export function chanceAtRandom({ scene, expect }: Case): number {
  const names = others(scene);
  return names.filter((name) => meets(expect, moveTo(scene, name))).length / Math.max(1, names.length);
}

function moveTo({ roster }: Scene, speaker: string | undefined): Move {
  const isBot = roster.some(({ name }) => name === speaker);
  return isBot ? { action: "select_speaker", bot_name: speaker } : { action: "hold" };
}

function others({ roster, humans, transcript }: Scene): string[] {
  return [...roster.map(({ name }) => name), ...humans].filter((name) => name !== transcript.at(-1)?.speaker);
}

function nextInRound({ roster, transcript }: Scene): string | undefined {
  const bots = roster.map(({ name }) => name);
  const last = transcript.findLast(({ speaker }) => bots.includes(speaker));
  return bots[last ? (bots.indexOf(last.speaker) + 1) % bots.length : 0];
}

function speakerBeforeLast({ transcript }: Scene): string | undefined {
  return transcript.findLast(({ speaker }) => speaker !== transcript.at(-1)?.speaker)?.speaker;
}

function leadingName(scene: Scene): string | undefined {
  return earliest(scene, (name) => `^(?:@${name}(?!${WORD_CHAR})|${name}\\s*[:,])`);
}

function firstMention(scene: Scene): string | undefined {
  return earliest(scene, (name) => `(?<!${WORD_CHAR})${name}(?!${WORD_CHAR})`);
}

/** Whose pattern matches first in the last message. On a tie, `Ada Park` beats `Ada`. */
function earliest(scene: Scene, pattern: (name: string) => string): string | undefined {
  const text = scene.transcript.at(-1)?.text ?? "";
  const literal = (name: string): string => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return others(scene)
    .map((name) => ({ name, at: text.search(new RegExp(pattern(literal(name)), "iu")) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at || b.name.length - a.name.length)[0]?.name;
}
