import { type Document, isMap, isSeq, parseDocument } from "yaml";
import { InputError } from "../../config/input-error.js";
import { parseRoster } from "../../config/roster-parser.js";
import type { Roster } from "../../protocol/roster.js";
import { resolveRoster } from "../../protocol/vars.js";

// The YAML is the draft. The form only edits it, so comments and keys that it has no field for are kept.

export const FIRST_DRAFT = `name: My table
topic: Should we add a free tier?
goal: Agree on one price and name its owner.
bots:
  - name: Ada
    role: Staff engineer
    system_prompt: You distrust estimates and ask what breaks first.
  - name: Grace
    role: Finance
    system_prompt: You guard the margin.
`;

/** The draft as a document that the form can edit, unless its syntax is broken. */
export function editable(yaml: string): Document | undefined {
  const document = parseDocument(yaml.trim() === "" ? "{}" : yaml);
  return document.errors.length === 0 && isMap(document.contents) ? document : undefined;
}

export function seatsOf(document: Document | undefined): unknown[] {
  const bots = document?.get("bots");
  return isSeq(bots) ? bots.items : [];
}

export function seat(document: Document, bot: object): void {
  if (!isSeq(document.get("bots"))) document.set("bots", document.createNode([]));
  document.addIn(["bots"], document.createNode(bot));
}

/** The roster, or its problems as `roundtable check` words them. */
export async function check(yaml: string): Promise<Roster | string[]> {
  const noFiles = async (): Promise<never> => {
    throw new InputError(
      "a file cannot be read from here; write the bot out, or add its file with the button",
    );
  };
  try {
    const roster = await parseRoster({ file: "roster.yaml", bytes: new TextEncoder().encode(yaml) }, noFiles);
    resolveRoster(roster);
    return roster;
  } catch (error) {
    return (error as Error).message.replace(/^roster\.yaml:(\d+):\d+/gm, "Line $1").split("\n");
  }
}
