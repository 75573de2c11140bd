import type { z } from "zod";
import { Bot } from "../protocol/roster.js";
import { RosterFile } from "./roster-checks.js";
import { SettingsFile } from "./settings-file.js";
import { shapeOf } from "./shape.js";

/** The JSON Schemas that editors complete the files from, as text by file name. */
export function jsonSchemas(): Record<string, string> {
  const text = (title: string, schema: z.ZodType): string =>
    `${JSON.stringify({ title, ...shapeOf(schema) }, null, 2)}\n`;
  return {
    "roster.schema.json": text("Roundtable roster", RosterFile),
    "bot.schema.json": text("Roundtable bot", Bot),
    "settings.schema.json": text("Roundtable settings (roundtable.yaml)", SettingsFile),
  };
}
