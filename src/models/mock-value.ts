import { asList, asObject } from "./compatible/json.js";

/** A plain value for a JSON Schema. `die` picks among the choices of an enum. */
export function mockValue(given: unknown, die: number): unknown {
  const schema = asObject(given);
  const choices = asList(schema.enum);
  const [branch] = asList(schema.anyOf ?? schema.oneOf);
  if ("const" in schema) return schema.const;
  if (choices.length > 0) return choices[die % choices.length];
  if (branch) return mockValue(branch, die);
  switch ([schema.type].flat()[0]) {
    case "object":
      return Object.fromEntries(
        Object.entries(asObject(schema.properties)).map(([key, inner]) => [key, mockValue(inner, die)]),
      );
    case "array":
      return Array.from({ length: Math.min(Number(schema.minItems ?? 1), 100) }, () =>
        mockValue(schema.items, die),
      );
    case "number":
    case "integer": {
      const least = Number(schema.minimum ?? Number(schema.exclusiveMinimum ?? 0) + 1);
      return Math.min(Math.max(least, 1), Number(schema.maximum ?? Number.POSITIVE_INFINITY));
    }
    case "boolean":
      return true;
    case "null":
      return null;
    default:
      return "[mock]";
  }
}
