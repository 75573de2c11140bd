// Tells failures apart by class and code.
import { ask, type QueryOptions, Refusal, RoundtableError, SessionFailed } from "roundtable";

const attempts: QueryOptions[] = [
  { roster: { bots: [] } },
  { sessionId: "nosuch" },
  { roster: { bots: [{ name: "Ada", system_prompt: "Be brief." }] }, topic: "Hi", turnOrder: () => "Nobody" },
];

for (const options of attempts) {
  try {
    await ask(options);
  } catch (error) {
    if (error instanceof Refusal) console.log(`Refused (${error.code}): ${error.message}`);
    else if (error instanceof SessionFailed) console.log(`Paused (${error.code}): ${error.sessionId}`);
    else if (error instanceof RoundtableError) console.log(`Failed (${error.code}): ${error.message}`);
    else throw error;
  }
}
