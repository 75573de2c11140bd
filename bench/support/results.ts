import { createHistogram } from "node:perf_hooks";
import { now } from "./table.js";

/** One table of the report, and one panel of the chart. */
export interface Panel {
  title: string;
  unit: string;
  rows: { name: string; value: number; note?: string }[];
  targets: { claim: string; met: boolean }[];
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export const figure = (value: number): string => value.toFixed(value < 100 ? 1 : 0);

/** How long stamped tokens took from the provider to a client. */
export class Delays {
  private readonly histogram = createHistogram();

  static of(parts: Delays[]): Delays {
    const all = new Delays();
    for (const { histogram } of parts) all.histogram.add(histogram);
    return all;
  }

  add(text: string): void {
    const at = now();
    const stamps = text.match(/~\d+/g) ?? [];
    for (const stamp of stamps) this.histogram.record(Math.max(1, Math.round(at - Number(stamp.slice(1)))));
  }

  get count(): number {
    return this.histogram.count;
  }

  get p99(): number {
    return this.histogram.percentile(99);
  }
}

export function report({ title, unit, rows, targets }: Panel): string {
  return [
    title,
    ...rows.map(({ name, value, note = "" }) =>
      `  ${name.padEnd(42)}${figure(value).padStart(7)} ${unit}   ${note}`.trimEnd(),
    ),
    ...targets.map(({ claim, met }) => `  ${met ? "met   " : "MISSED"}  ${claim}`),
    "",
  ].join("\n");
}
