import { dereference, type OutputUnit, type Schema, validate } from "@cfworker/json-schema";

export type Subschema = Schema | boolean;

/** A JSON Schema (2020-12) with its references resolved. Throws if a `$ref` or an `$id` is malformed. */
export class JsonSchema {
  /** A copy, since the validator writes in the schema that it is given. */
  readonly root: Schema;
  private readonly parts: Record<string, Subschema>;

  constructor(schema: Record<string, unknown>) {
    this.root = structuredClone(schema);
    this.parts = dereference(this.root);
    for (const part of new Set(Object.values(this.parts))) {
      if (typeof part === "boolean") continue;
      if (typeof part.pattern === "string") part.pattern = forUnicodeMode(part.pattern);
      part.patternProperties &&= Object.fromEntries(
        Object.entries(part.patternProperties).map(([pattern, inner]) => [forUnicodeMode(pattern), inner]),
      );
    }
  }

  /** What keeps a value from fitting the schema, or one part of `root`. */
  faults(value: unknown, part: Subschema = this.root): OutputUnit[] {
    return validate(value, part, "2020-12", this.parts).errors;
  }

  /** What the `$ref` of a part of `root` points at. */
  target({ __absolute_ref__ = "" }: Schema): Subschema | undefined {
    return this.parts[__absolute_ref__];
  }
}

export function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === "string" && Boolean(new RegExp(forUnicodeMode(pattern), "u"));
  } catch {
    return false;
  }
}

/** The validator uses the `u` flag, which forbids a needless escape such as `\-`. Other dialects allow it. */
function forUnicodeMode(pattern: string): string {
  return pattern.replace(/\\([^\dA-Za-z])/gu, (escaped, char: string) =>
    "^$\\.*+?()[]{}|/".includes(char) ? escaped : `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}
