import type { Cron } from "croner";

/** The latest of a schedule's times after `through` that has come, and whether it passes over earlier ones. */
export function latestDue(
  cron: Cron,
  through: number,
  now: number,
): { at: number; skips: boolean } | undefined {
  const next = cron.nextRun(new Date(through))?.getTime();
  if (next === undefined || next > now) return undefined;
  // It gives times before the whole second that it is asked about.
  const [last] = cron.previousRuns(1, new Date(now - (now % 1000) + 1000));
  const at = Math.max(next, last?.getTime() ?? next);
  return { at, skips: at > next };
}
