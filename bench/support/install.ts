import { execFileSync } from "node:child_process";
import { copyFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { BENCH, PYTHON } from "./child.js";

const changedAt = (path: string): number =>
  statSync(join(BENCH, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd: BENCH, stdio: ["ignore", 2, 2] });
}

export function installNodePeers(): void {
  if (changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json")) return;
  console.error("Installing the peers from npm…");
  run("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts");
}

export function installAutoGen(): void {
  if (changedAt(".venv/requirements.txt") >= changedAt("requirements.txt")) return;
  console.error("Installing AutoGen, which needs Python 3.10 or later…");
  run("python3", "-m", "venv", ".venv");
  run(PYTHON, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt");
  copyFileSync(join(BENCH, "requirements.txt"), join(BENCH, ".venv/requirements.txt"));
}
