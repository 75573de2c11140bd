import { Refusal } from "../protocol/errors.js";
import type { Schema } from "./types.js";

export const NOT_A_SCHEMA = "must be a schema of Zod 4.2 or later, such as z.object({})";

export function isSchema(value: unknown): boolean {
  return (value as Schema<unknown> | undefined)?.["~standard"]?.jsonSchema !== undefined;
}

export function jsonSchemaOf(option: string, schema: Schema<unknown>): Record<string, unknown> {
  if (!isSchema(schema)) throw new Refusal("invalid_request", `${option}: ${NOT_A_SCHEMA}`);
  try {
    const { $schema: _, ...shape } = schema["~standard"].jsonSchema.input({ target: "draft-2020-12" });
    return shape;
  } catch (error) {
    throw new Refusal("invalid_request", `${option}: ${(error as Error).message}`);
  }
}

/** JSON Schema cannot say all that a schema can, such as its refinements and transforms. */
export async function check<Value>(
  schema: Schema<Value>,
  value: unknown,
): Promise<{ value?: Value; fault?: string }> {
  const checked = await schema["~standard"].validate(value);
  return checked.issues ? { fault: checked.issues.map(({ message }) => message).join("; ") } : checked;
}
