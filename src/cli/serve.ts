import { existsSync } from "node:fs";
import { InputError } from "../config/input-error.js";
import { loadRosterFolder } from "../config/roster-folder.js";
import { loadSettings, providerNames } from "../config/settings.js";
import { startServer } from "../server/server.js";
import { announceModel, onStopSignal, startRuntime, tell } from "./startup.js";

interface ServeFlags {
  config?: string;
  host?: string;
  port?: string;
  provider?: string;
  model?: string;
  mock?: boolean;
  rosters?: string;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const settings = await loadSettings({ flags });
  if (flags.rosters !== undefined && !existsSync(flags.rosters)) {
    throw new InputError(`--rosters: there is no folder ${flags.rosters}`);
  }
  const rosters = await loadRosterFolder(flags.rosters ?? "sessions", { providers: providerNames(settings) });
  for (const roster of rosters.values()) if (roster instanceof InputError) tell(roster.message);

  const runtime = await startRuntime(settings);
  try {
    const stopped = new Promise<void>(onStopSignal);
    const server = await startServer({ ...runtime, settings, rosters: () => rosters });
    announceModel(settings);
    process.stdout.write(`${server.url}\n`);
    await stopped;
    await runtime.engine.stop();
    await server.close();
  } finally {
    await runtime.close();
  }
}
