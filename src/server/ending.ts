import { ENDINGS, withReason } from "../protocol/narration.js";
import type { SessionResult } from "../protocol/result.js";

/** Where a session has come to rest, in Markdown. */
export function describeEnding({ status, cause, reason, outcome, outcome_error }: SessionResult): string {
  const state = cause ? `Ended (${ENDINGS[cause]})` : status === "paused" ? "Paused" : "Holding";
  return [
    withReason(state, reason),
    outcome && `Outcome:\n\`\`\`json\n${JSON.stringify(outcome, null, 2)}\n\`\`\``,
    outcome_error && `No outcome: ${outcome_error}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
