import { InputError } from "../config/input-error.js";
import { loadRoster } from "../config/roster-file.js";
import { loadSettings, providerNames } from "../config/settings.js";
import { describeIssues } from "../protocol/errors.js";
import { type Roster, Speech } from "../protocol/roster.js";
import { modelsOf } from "../session/affordable.js";
import { type DriveFlags, drive } from "./drive.js";
import { ownName } from "./sit.js";

interface RunFlags extends DriveFlags {
  topic?: string;
  goal?: string;
  maxTurns?: string;
}

export async function run(file: string, flags: RunFlags): Promise<number> {
  const general = await loadSettings({ flags });
  const roster = withFlags(await loadRoster(file, { providers: providerNames(general) }), flags);
  // --model names a model of whichever provider the table uses.
  const { provider = flags.provider } = roster;
  const settings = flags.model ? await loadSettings({ flags: { ...flags, provider } }) : general;
  const name = ownName(flags.name, roster.bots);

  return drive(settings, flags, async (engine, prepare) => {
    await prepare(modelsOf(roster));
    return { room: await engine.room(await engine.create(roster)), name };
  });
}

function withFlags(roster: Roster, flags: RunFlags): Roster {
  const result = { ...roster };
  for (const key of ["topic", "goal"] as const) {
    if (flags[key] === undefined) continue;
    const text = Speech.safeParse(flags[key]);
    if (!text.success) throw new InputError(`--${key}: ${describeIssues(text.error.issues)}`);
    result[key] = text.data;
  }
  if (flags.maxTurns !== undefined) {
    const max_turns = Number(flags.maxTurns);
    if (!Number.isSafeInteger(max_turns) || max_turns < 1)
      throw new InputError("--max-turns: must be a whole number, 1 or more");
    result.limits = { ...roster.limits, max_turns, min_turns: Math.min(roster.limits.min_turns, max_turns) };
  }
  // The settings hold these two flags, and apply wherever a roster names nothing.
  if (flags.model !== undefined) result.model = undefined;
  if (flags.provider && roster.provider && flags.provider !== roster.provider) {
    result.provider = undefined;
    result.model = undefined;
  }
  return result;
}
