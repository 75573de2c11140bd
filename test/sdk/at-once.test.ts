import { expect, onTestFinished, test } from "vitest";
import { createEngine } from "../../src/sdk/index.js";
import { inProcess, roster } from "./support.js";

test("engines in one process write to one data folder in the same tick", async () => {
  const { where } = await inProcess();
  const engines = await Promise.all([createEngine(where), createEngine(where)]);
  for (const engine of engines) onTestFinished(engine.close);
  const sessions = await Promise.all(engines.map((engine) => engine.start({ roster })));
  await Promise.all(sessions.map((session) => session.send({ type: "pause" })));
  for (const session of sessions) expect((await session.record()).status).toBe("paused");
});
