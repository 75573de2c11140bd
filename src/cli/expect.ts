import { InputError } from "../config/input-error.js";
import type { Roster } from "../protocol/roster.js";

const ROOTS = ["cause", "reason", "outcome", "outcome_error", "usage"];

export interface Expectation {
  path: string[];
  value: string;
}

/** Splits each `KEY=VALUE` of a repeatable flag at its first `=`. */
export function pairsOf(flag: string, given: string[] = []): [string, string][] {
  return given.map((pair) => {
    const at = pair.indexOf("=");
    if (at < 1) throw new InputError(`${flag}: write it as NAME=VALUE, not ${JSON.stringify(pair)}`);
    return [pair.slice(0, at).trim(), pair.slice(at + 1)];
  });
}

/** Refuses at the start what no ending of this roster could meet, so that a slip is not taken for a verdict. */
export function readExpectations(given: string[] | undefined, { outcome }: Roster): Expectation[] {
  return pairsOf("--expect", given).map(([key, value]) => {
    const path = key.split(".");
    const [root = "", field] = path;
    if (!ROOTS.includes(root))
      throw new InputError(`--expect: ${key} must start with one of ${ROOTS.join(", ")}`);
    if (root === "outcome" && !outcome)
      throw new InputError(`--expect: the roster has no outcome, so there is no ${key}`);
    const fields = Object.keys(outcome?.properties ?? {});
    if (root === "outcome" && field !== undefined && fields.length > 0 && !fields.includes(field))
      throw new InputError(`--expect: the outcome has no ${field}. It has: ${fields.join(", ")}`);
    return { path, value };
  });
}

/** A line for each expectation that an ending, or the lack of one, does not meet. */
export function unmet(expectations: Expectation[], end: object | undefined): string[] {
  return expectations.flatMap(({ path, value }) => {
    const found = path.reduce<unknown>(
      (inner, key) =>
        inner && Object.hasOwn(inner, key) ? (inner as Record<string, unknown>)[key] : undefined,
      end,
    );
    const shown = typeof found === "string" ? found : JSON.stringify(found);
    if (shown === value || (typeof found === "number" && value.trim() !== "" && Number(value) === found))
      return [];
    return `Expected ${path.join(".")}=${value}, and ${shown === undefined ? "there is none" : `it is ${shown}`}.`;
  });
}
