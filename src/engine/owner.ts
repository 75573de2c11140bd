import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { nanoid } from "nanoid";

/** Process ids mean something only on one host and, on Linux, in one namespace: containers can share a hostname. */
const MACHINE = `${hostname()} ${process.platform === "linux" ? readlinkSync("/proc/self/ns/pid") : ""}`;

/** Names one engine in the sessions that it owns. */
export function newOwnerId(): string {
  return JSON.stringify({ machine: MACHINE, pid: process.pid, id: nanoid(8) });
}

/** Whether an owner was a process on this machine that is gone. For any other, only its lease can tell. */
export function isDead(owner: string): boolean {
  const { machine, pid } = JSON.parse(owner) as { machine: string; pid: number };
  if (machine !== MACHINE) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
