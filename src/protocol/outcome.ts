import { Validator } from "@cfworker/json-schema";
import { z } from "zod";

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const MAX_DEPTH = 32;

type Path = (string | number)[];

/** A JSON Schema for the object that a session ends in. */
export const OutcomeSchema = z.record(z.string(), z.unknown()).superRefine((schema, context) => {
  const report = (path: Path, message: string): void => context.addIssue({ code: "custom", path, message });
  if (schema.type !== "object") report(["type"], "an outcome is a JSON Schema with `type: object`");
  else checkSchema(schema, [], report);
});
export type OutcomeSchema = z.infer<typeof OutcomeSchema>;

/** Catches the slips that would otherwise show only once a session has been paid for. */
function checkSchema(schema: unknown, path: Path, report: (path: Path, message: string) => void): void {
  if (typeof schema === "boolean") return;
  if (!isObject(schema) || path.length > MAX_DEPTH) {
    report(path, "must be a JSON Schema, such as { type: string }");
    return;
  }
  const {
    type = [],
    properties = {},
    required = [],
    items = true,
    enum: choices = [],
    pattern = "",
  } = schema;
  // YAML reads an unquoted `null` as no value.
  if (![type].flat().every((name) => TYPES.includes(name as string)))
    report([...path, "type"], `must be one of ${TYPES.map((name) => `"${name}"`).join(", ")}`);
  if (!Array.isArray(choices)) report([...path, "enum"], "must be a list");
  if (!isPattern(pattern)) report([...path, "pattern"], "must be a regular expression");
  if (!Array.isArray(required)) report([...path, "required"], "must be a list of property names");
  if (!isObject(properties)) report([...path, "properties"], "must give a schema for each name");
  else
    for (const [name, inner] of Object.entries(properties))
      checkSchema(inner, [...path, "properties", name], report);
  checkSchema(items, [...path, "items"], report);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** The object in a model's answer if it fits the schema, or else a sentence on what is wrong with it. */
export function readOutcome(text: string, schema: OutcomeSchema): Record<string, unknown> | string {
  try {
    const value = JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
    const { errors } = new Validator(structuredClone(schema), "2020-12").validate(value);
    const fault = errors.at(-1);
    return fault ? `At ${fault.instanceLocation}: ${fault.error}` : value;
  } catch (error) {
    return error instanceof SyntaxError ? "It was not one JSON object." : (error as Error).message;
  }
}
