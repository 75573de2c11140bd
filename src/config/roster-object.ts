import { LIMITS } from "../protocol/limits.js";
import { Roster } from "../protocol/roster.js";
import { InputError } from "./input-error.js";
import { botEntries, type RosterOptions, repeatedNames, rosterFindings } from "./roster-checks.js";

const NO_FILES =
  "a roster sent as an object cannot name a file; write the bot out, with its `name` and `system_prompt`";

/** Checks a roster that came from a program rather than from a file. */
export function checkRoster(value: unknown, options: RosterOptions = {}): Roster {
  const bots = botEntries(value).slice(0, LIMITS.bots);
  const problems = [
    ...rosterFindings(value, options),
    ...bots.flatMap((bot, index) =>
      typeof bot === "string" ? [{ path: ["bots", index], message: NO_FILES }] : [],
    ),
    ...repeatedNames(bots),
  ];
  if (problems.length > 0) throw new InputError(problems);
  return Roster.parse(value);
}
