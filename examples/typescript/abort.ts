// Stops a session from outside its loop. A plain `break` stops it too.
import { Aborted, query } from "roundtable";

const stop = new AbortController();
try {
  for await (const frame of query({ roster: "debate", signal: stop.signal })) {
    if (frame.type === "complete") stop.abort();
  }
} catch (error) {
  if (!(error instanceof Aborted)) throw error;
  console.log(`Stopped. Session ${error.sessionId} is paused, and can be continued.`);
}
