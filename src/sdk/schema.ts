import { escapePointer } from "@cfworker/json-schema";
import type { z } from "zod";
import { describeIssues, Refusal } from "../protocol/errors.js";
import { isPattern } from "../protocol/json-schema.js";
import type { Schema } from "./types.js";

export const NOT_A_SCHEMA = "must be a schema of Zod 4.2 or later, such as z.object({})";

export function isSchema(value: unknown): boolean {
  return (value as Schema<unknown> | undefined)?.["~standard"]?.jsonSchema !== undefined;
}

export function jsonSchemaOf(option: string, schema: Schema<unknown>): Record<string, unknown> {
  if (!isSchema(schema)) throw new Refusal("invalid_request", `${option}: ${NOT_A_SCHEMA}`);
  try {
    const options = { target: "draft-2020-12", libraryOptions: { override: loosen } } as const;
    const { $schema: _, $ref, ...root } = schema["~standard"].jsonSchema.input(options);
    // Providers want an object at the root. A schema with an id is a reference there, and a union has no type.
    const named = Object.entries(root.$defs ?? {}).find(([id]) => $ref === `#/$defs/${escapePointer(id)}`);
    return { type: "object", ...named?.[1], ...root };
  } catch (error) {
    throw new Refusal("invalid_request", `${option}: ${(error as Error).message}`);
  }
}

/** Turns into a hint each rule on text that would refuse more in JSON Schema than it does in Zod. */
function loosen({
  zodSchema,
  jsonSchema,
}: {
  zodSchema: z.core.$ZodType;
  jsonSchema: z.core.JSONSchema.BaseSchema;
}): void {
  if (jsonSchema.type !== "string") return;
  const patterns = [zodSchema, ...(zodSchema._zod.def.checks ?? [])].flatMap(
    ({ _zod }) => (_zod.def as { pattern?: RegExp }).pattern ?? [],
  );
  const hints = jsonSchema.format && jsonSchema.format !== "regex" ? [`(format: ${jsonSchema.format})`] : [];
  delete jsonSchema.format;
  if (patterns.some(({ flags, source }) => /[imsv]/.test(flags) || !isPattern(source))) {
    delete jsonSchema.pattern;
    delete jsonSchema.allOf;
    hints.push(...patterns.map((pattern) => `(pattern: ${pattern})`));
  }
  if (hints.length > 0) jsonSchema.description = [jsonSchema.description ?? [], hints].flat().join(" ");
}

/** JSON Schema cannot say all that a schema can, such as its refinements and transforms. */
export async function check<Value>(
  schema: Schema<Value>,
  value: unknown,
): Promise<{ value?: Value; fault?: string }> {
  const checked = await schema["~standard"].validate(value);
  if (!checked.issues) return checked;
  const issues = checked.issues.map(({ path = [], message }) => ({
    path: path.map((step) => (typeof step === "object" ? step.key : step)),
    message,
  }));
  return { fault: describeIssues(issues) };
}
