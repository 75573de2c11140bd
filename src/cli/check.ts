import { basename } from "node:path";
import { isCard, readCard } from "../config/card/index.js";
import { readRosterOrBot } from "../config/read-file.js";
import { loadRoster } from "../config/roster-file.js";
import { NotARoster, parseBot } from "../config/roster-parser.js";
import { loadSettings, providerNames } from "../config/settings.js";
import { plain } from "../protocol/plain.js";
import type { Bot, Roster } from "../protocol/roster.js";
import { resolveRoster } from "../protocol/vars.js";
import { info, printJson } from "./info.js";

/** Validates a roster with its bot files, or one bot file or card, or roundtable.yaml. */
export async function check(
  file: string,
  { json, config }: { json?: boolean; config?: string } = {},
): Promise<void> {
  if (/^roundtable\.ya?ml$/.test(basename(file))) {
    if (json) return info({ json, config: file });
    await loadSettings({ flags: { config: file } });
    return report(file, "settings");
  }
  const options = { providers: providerNames(await loadSettings({ flags: { config } })) };
  const checked = await loadRoster(file, options).catch(async (error: unknown) => {
    if (!(error instanceof NotARoster)) throw error;
    const input = { file, bytes: await readRosterOrBot(file) };
    if (!isCard(input)) return parseBot(input, options);
    const { bot, notes } = await readCard(input);
    for (const note of notes) process.stderr.write(`${plain(`${file}: ${note}`)}\n`);
    return bot;
  });
  if ("bots" in checked) warnOfVars(file, checked);
  if (json) printJson(checked);
  else report(file, summary(checked));
}

/** A variable with no value is no fault of the file's, since `--var` can give it one. */
function warnOfVars(file: string, roster: Roster): void {
  try {
    resolveRoster(roster);
  } catch (error) {
    process.stderr.write(`${plain(`${file}: ${(error as Error).message}`)}\n`);
  }
}

function report(file: string, contents: string): void {
  process.stdout.write(`${plain(`${file} is valid: ${contents}`)}\n`);
}

function summary(checked: Roster | Bot): string {
  if (!("bots" in checked)) {
    const count = checked.lore?.length;
    return `the bot ${checked.name}${count ? `, with ${count} lore ${count === 1 ? "entry" : "entries"}` : ""}`;
  }
  const { name, bots, turn_order, limits, goal } = checked;
  const turns = limits.max_turns === null ? "no turn limit" : `max_turns ${limits.max_turns}`;
  const names = bots.map((bot) => bot.name).join(", ");
  return `"${name}" with ${names} (${turn_order}, ${turns}, ${goal ? "a goal" : "no goal"})`;
}
