import pino, { type Logger } from "pino";
import type { Settings } from "../config/settings.js";
import { Engine } from "../engine/engine.js";
import { Models } from "../models/registry.js";
import { plain } from "./plain.js";
import { progressBar } from "./progress.js";

export interface Runtime {
  engine: Engine;
  models: Models;
  log: Logger;
  close(): Promise<void>;
}

/** Opens what every command that drives sessions needs. */
export async function startRuntime(settings: Settings): Promise<Runtime> {
  const log = pino({ level: settings.logLevel }, pino.destination({ fd: 2, sync: true }));
  const models = new Models(settings.models, { log, onProgress: progressBar() });
  const engine = await Engine.open({
    dataDir: settings.dataDir,
    models,
    showThinking: settings.showThinking,
    ceilings: settings.ceilings,
    dailyCostUsd: settings.dailyCostUsd,
    log,
  });
  return {
    engine,
    models,
    log,
    async close() {
      await engine.close();
      await models.close();
    },
  };
}

/** Says aloud when replies will not come from a model that the user chose. */
export function announceModel({ models, providerChosenBy }: Settings): void {
  if (models.mock) {
    tell("Using the mock: replies are canned, and no model is called.");
  } else if (providerChosenBy === "default") {
    tell(
      "No API key is set, so the small embedded model speaks, on this machine. Set a key such as OPENAI_API_KEY for better talk.",
    );
  }
}

export function tell(line: string): void {
  process.stderr.write(`${plain(line)}\n`);
}

/** Calls `handler` on the first request to stop. A second one ends the process as usual. */
export function onStopSignal(handler: () => void): void {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  const once = (): void => {
    for (const signal of signals) process.off(signal, once);
    handler();
  };
  for (const signal of signals) process.on(signal, once);
}
