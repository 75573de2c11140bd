import assert from "node:assert/strict";
import { BARE, FRAMEWORKS, type Name, OURS, startContender } from "../support/contenders.js";
import type { Provider } from "../support/provider.js";
import { median, type Panel } from "../support/results.js";

/** Three changes of speaker, since a session stops guessing after three misses. */
const TURNS = 4;
const SESSIONS = 5;
const STAGGER_MS = 190;

async function silenceOf(name: Name, addresses: "right" | "wrong", provider: Provider): Promise<number> {
  const contender = await startContender(name, provider);
  await contender.run({ turns: 10, chunks: 20, addresses });
  const script = { turns: TURNS, chunks: 20, chunkMs: 5, decideMs: 400, firstTokenMs: 400, addresses };
  const { silencesMs, tally } = await contender.run(script, SESSIONS, STAGGER_MS);
  await contender.stop();
  const wasted = name === OURS && addresses === "wrong" ? silencesMs.length : 0;
  assert.equal(tally.bots.calls, SESSIONS * TURNS + wasted, `${name} asked for ${tally.bots.calls} replies`);
  return median(silencesMs);
}

export async function silence(provider: Provider): Promise<Panel> {
  const right = await silenceOf(OURS, "right", provider);
  const wrong = await silenceOf(OURS, "wrong", provider);
  const peers: Panel["rows"] = [];
  for (const name of [BARE, ...FRAMEWORKS] as const)
    peers.push({ name, value: await silenceOf(name, "right", provider) });
  const best = Math.min(...peers.map(({ value }) => value));
  return {
    title: "Silence between speakers (lower is better)",
    unit: "ms",
    rows: [
      { name: `${OURS}, guess right`, value: right },
      { name: `${OURS}, guess wrong`, value: wrong },
      ...peers,
    ].map((row) => ({ ...row, note: `${(row.value / best).toFixed(2)} of the best peer's` })),
    targets: [
      { claim: "at most 0.55 of the best peer's when right", met: right <= 0.55 * best },
      { claim: "within 5% of it when wrong", met: wrong <= 1.05 * best },
    ],
  };
}
