import { LIMITS } from "../protocol/limits.js";
import { Bot, Roster } from "../protocol/roster.js";
import { InputError, type Problem } from "./input-error.js";
import {
  botEntries,
  botFindings,
  RosterFile,
  type RosterOptions,
  repeatedNames,
  rosterFindings,
} from "./roster-checks.js";
import { isMapping } from "./shape.js";
import { readYaml, type YamlSource } from "./yaml-source.js";

export interface FileBytes {
  /** The name that errors give it. */
  file: string;
  bytes: Uint8Array;
}

/** Finds the bot file that a roster names, or throws an InputError that says why not. */
export type BotReader = (path: string) => Promise<FileBytes>;

/** A bot as far as it could be read. */
interface Seat {
  value?: unknown;
  problems: Problem[];
}

/** A bot file was given where a roster was wanted. */
export class NotARoster extends InputError {}

/** The roster with its bot files written in, or one InputError with the problems of them all. */
export async function parseRoster(
  { file, bytes }: FileBytes,
  readBot: BotReader,
  options: RosterOptions = {},
): Promise<Roster> {
  const source = readYaml(bytes, file, RosterFile);
  const { value } = source;
  if (value === undefined) throw new InputError([{ file, message: "is empty" }]);
  if (!isMapping(value)) {
    const message = "is not a roster; a roster has the key `bots`, with a list of bots under it";
    throw new InputError([{ file, message }]);
  }
  if ("system_prompt" in value && !("bots" in value)) {
    throw new NotARoster([
      { file, message: "is a bot file, not a roster; list it under `bots` in a roster" },
    ]);
  }
  const seats = await Promise.all(
    botEntries(value)
      .slice(0, LIMITS.bots)
      .map(async (entry, index): Promise<Seat> => {
        if (typeof entry !== "string" || entry.trim() === "") return { value: entry, problems: [] };
        try {
          return inspectBot(await readBot(entry.trim()), options);
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          return { problems: [atEntry(source, index, error)] };
        }
      }),
  );
  const bots = seats.map((seat) => seat.value);
  const problems = [
    ...source.problems,
    ...[...rosterFindings(value, options), ...repeatedNames(bots)].map(source.locate),
    ...seats.flatMap((seat) => seat.problems),
  ];
  if (problems.length > 0) throw new InputError(problems);
  return Roster.parse(withoutBlanks({ ...value, bots }));
}

export function parseBot(input: FileBytes, options: RosterOptions = {}): Bot {
  const { value, problems } = inspectBot(input, options);
  if (problems.length > 0) throw new InputError(problems);
  return Bot.parse(withoutBlanks(value));
}

function inspectBot({ file, bytes }: FileBytes, options: RosterOptions): Seat {
  try {
    const { value, problems, locate } = readYaml(bytes, file, Bot);
    if (!isMapping(value) || "bots" in value) {
      const message = "is not a bot file; a bot file describes one bot, with `name` and `system_prompt`";
      return { problems: [{ file, message }] };
    }
    return { value, problems: [...problems, ...botFindings(value, options).map(locate)] };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { problems: [...error.problems] };
  }
}

/** A file that cannot be had has no lines of its own, so the roster's line that names it takes the blame. */
function atEntry(source: YamlSource, index: number, { message }: InputError): Problem {
  return source.locate({ path: ["bots", index], message });
}

/** A key left blank is read as undefined, and is the same as a key left out. */
function withoutBlanks(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}
