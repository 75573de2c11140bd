// Ends a discussion in an object of a known type.
import { ask } from "roundtable";
import { z } from "zod";

const { outcome, outcomeError, usage } = await ask({
  roster: "sessions/design-review.yaml",
  maxTurns: 4,
  outcome: z.object({ ship: z.boolean(), owner: z.string() }),
});

console.log(outcome ? `Ship: ${outcome.ship}. Owner: ${outcome.owner}.` : outcomeError);
console.log(`${usage.input_tokens + usage.output_tokens} tokens`);
