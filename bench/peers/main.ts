// Runs the peer that is named: a heat for each line of input, and its outcome on a line of output.
import { createInterface } from "node:readline";
import { timeHeat } from "../support/stopwatch.js";

const { talk } = await import(`./${process.argv[2]}.js`);

async function cpuMs(): Promise<number> {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

for await (const line of createInterface(process.stdin)) {
  console.log(JSON.stringify(await timeHeat(talk, JSON.parse(line), cpuMs)));
}
