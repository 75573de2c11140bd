import { homedir } from "node:os";
import { resolve } from "node:path";

/** An absolute path from one that a person typed in a file, where no shell expands `~` or minds a backslash. */
export function userPath(base: string, typed: string): string {
  return resolve(base, typed.replaceAll("\\", "/").replace(/^~(?=\/|$)/, homedir));
}
