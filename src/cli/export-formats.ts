import type { Archive } from "../engine/archive.js";
import type { SessionEvent } from "../protocol/events.js";
import { apply, emptyState } from "../protocol/fold.js";
import { markdownOf } from "../protocol/markdown.js";
import { jsonLine } from "../protocol/plain.js";
import { wholeRecord } from "../protocol/visibility.js";

/** An export is the operator's, and has everything, whispers included. */
export const EXPORTS = { md: markdown, json, jsonl } satisfies Record<
  string,
  (archive: Archive, id: string) => AsyncIterable<string>
>;

async function* jsonl(archive: Archive, id: string): AsyncIterable<string> {
  for await (const page of archive.pages(id)) yield page.map((event) => `${jsonLine(event)}\n`).join("");
}

/** One pass over the log gives both halves, so they agree even while the session runs. */
async function* json(archive: Archive, id: string): AsyncIterable<string> {
  const state = emptyState();
  const events: SessionEvent[] = [];
  for await (const page of archive.pages(id)) {
    for (const event of page) apply(state, event);
    events.push(...page);
  }
  yield `${jsonLine({ ...wholeRecord(state), events })}\n`;
}

async function* markdown(archive: Archive, id: string): AsyncIterable<string> {
  yield markdownOf(await archive.state(id));
}
