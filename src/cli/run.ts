import { InputError } from "../config/input-error.js";
import { loadRoster } from "../config/roster-file.js";
import { loadSettings, providerNames } from "../config/settings.js";
import { modelsOf } from "../engine/engine.js";
import { describeIssues } from "../protocol/errors.js";
import { type Roster, Speech } from "../protocol/roster.js";
import type { Server } from "../server/server.js";
import { ownName, sit } from "./sit.js";
import { announceModel, startRuntime } from "./startup.js";

interface RunFlags {
  config?: string;
  topic?: string;
  goal?: string;
  maxTurns?: string;
  provider?: string;
  model?: string;
  name?: string;
  port?: string;
  mock?: boolean;
  json?: boolean;
}

export async function run(file: string, flags: RunFlags): Promise<number> {
  const general = await loadSettings({ flags });
  const roster = withFlags(await loadRoster(file, { providers: providerNames(general) }), flags);
  // --model names a model of whichever provider the table uses.
  const { provider = flags.provider } = roster;
  const settings = flags.model ? await loadSettings({ flags: { ...flags, provider } }) : general;
  const name = ownName(flags.name, roster.bots);

  const runtime = await startRuntime(settings);
  let server: Server | undefined;
  try {
    // The port is taken first: a download is a long time to wait before hearing that it is in use.
    if (flags.port !== undefined) {
      const { startServer } = await import("../server/server.js");
      server = await startServer({ ...runtime, settings, rosters: () => new Map() });
    }
    const choices = modelsOf(roster);
    if (settings.models.mock || choices.some(({ provider }) => provider === undefined))
      announceModel(settings);
    await runtime.models.prepare(choices);
    const room = await runtime.engine.create(roster);
    const address = server && `${server.url.replace("http", "ws")}/v1/sessions/${room.state.id}/ws`;
    const notices = address ? [`Others can join with: npx roundtable join ${address} --name NAME`] : [];
    return await sit(room, { name, json: flags.json, notices });
  } finally {
    await runtime.engine.stop();
    await server?.close();
    await runtime.close();
  }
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
