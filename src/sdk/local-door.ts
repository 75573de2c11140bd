import { format } from "node:util";
import pino, { type Logger } from "pino";
import { z } from "zod";
import { loadRoster } from "../config/roster-file.js";
import { loadRosterFolder, rosterNamed } from "../config/roster-folder.js";
import { checkRoster } from "../config/roster-object.js";
import { loadSettings, providerNames, type Settings } from "../config/settings.js";
import type { Caller } from "../engine/caller.js";
import { follow, OPERATOR } from "../engine/follow.js";
import { openRuntime } from "../engine/runtime.js";
import { Attachment } from "../protocol/attachments.js";
import { Command } from "../protocol/commands.js";
import { describeIssues, Refusal } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { HOST, Name } from "../protocol/names.js";
import { plain } from "../protocol/plain.js";
import type { Roster } from "../protocol/roster.js";
import { McpServer } from "../protocol/tool-settings.js";
import { resolveRoster } from "../protocol/vars.js";
import { sessionRecord } from "../protocol/visibility.js";
import { type Door, isRosterPath } from "./door.js";
import type { EngineOptions } from "./types.js";

const Given = z
  .object({
    attachments: z.array(Attachment).max(LIMITS.attachments),
    mcpServers: z.record(z.string(), McpServer),
    name: Name,
  })
  .partial();

/** An engine of this process's own. */
export async function openLocalDoor(options: EngineOptions): Promise<Door> {
  const { turnOrder } = options;
  const settings = await loadSettings({
    flags: { config: options.config },
    env: { ...process.env, ...options.env },
  });
  const log = logTo(settings, options.logger);
  const { mcpServers } = parsed(Given, { mcpServers: options.mcpServers });
  const downloading = new Set<string>();
  const runtime = await openRuntime(settings, {
    log,
    turnOrder,
    tools: { servers: mcpServers, functions: options.tools },
    onDownload({ label }) {
      if (!downloading.has(label)) log.warn(label);
      downloading.add(label);
    },
  });
  const { engine } = runtime;
  const callerOf = (name?: string): Caller => ({ ...OPERATOR, name: parsed(Given, { name }).name ?? null });

  return {
    async create({ roster: given, attachments, unattended, ...overrides }) {
      const roster = resolveRoster(await rosterOf(given, settings), overrides);
      if (turnOrder) roster.turn_order = "manual";
      return engine.create(roster, {
        ...parsed(Given, { attachments }),
        unattended: unattended || undefined,
      });
    },
    record: async (id) => sessionRecord({ name: HOST, role: "host" }, await engine.state(id)),
    async send(id, command, name) {
      await (await engine.room(id)).submit(callerOf(name), parsed(Command, command));
    },
    async *frames(id, { after = 0, name, ...following }) {
      for await (const frame of follow(await engine.room(id), after, {
        ...following,
        caller: callerOf(name),
      })) {
        // A copy, as from a server: the session goes on reading its own.
        yield JSON.parse(JSON.stringify(frame));
      }
    },
    close: runtime.close,
  };
}

async function rosterOf(given: string | object, settings: Settings): Promise<Roster> {
  const known = { providers: providerNames(settings) };
  if (isRosterPath(given)) return loadRoster(given, known);
  if (typeof given !== "string") return checkRoster(given, known);
  return rosterNamed(await loadRosterFolder("sessions", known), given);
}

function parsed<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (!result.success) throw new Refusal("invalid_request", describeIssues(result.error.issues));
  return result.data;
}

/** A logger of the program's own gets every level, and chooses for itself. */
function logTo({ logLevel }: Settings, logger: EngineOptions["logger"]): Logger {
  const write = (line: string): void => {
    const { level, msg = "", ...details } = JSON.parse(line);
    const message = plain(Object.keys(details).length > 0 ? format("%s %j", msg, details) : msg);
    if (logger) logger[level as keyof typeof logger](message);
    else console.error(`roundtable: ${message}`);
  };
  const formatters = { level: (label: string) => ({ level: label === "fatal" ? "error" : label }) };
  return pino({ level: logger ? "debug" : logLevel, base: null, timestamp: false, formatters }, { write });
}
