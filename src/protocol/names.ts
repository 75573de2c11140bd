import { z } from "zod";
import { LIMITS } from "./limits.js";

/** The speaker of the topic, and the actor of a command that the operator gave without a name. */
export const HOST = "Host";
export const EVERYONE = "all";

/** Names are the same when they differ only in case, spacing, invisible characters or Unicode form. */
export function nameKey(name: string): string {
  return name
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();
}

export function sameName(a: string, b: string): boolean {
  return a === b || nameKey(a) === nameKey(b);
}

export function findByName<T extends { name: string }>(named: readonly T[], name: string): T | undefined {
  return named.find((one) => one.name === name) ?? named.find((one) => sameName(one.name, name));
}

/** Prompts label a line `Name:` and start notes with `#`, and `@` starts a mention, so a name has none of them. */
export const Name = z
  .string()
  .trim()
  .max(LIMITS.nameChars, `a name has at most ${LIMITS.nameChars} characters`)
  .refine((name) => nameKey(name) !== "", "a name cannot be empty")
  .refine(
    (name) => !/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}:@]|^\s*[#>]/u.test(name.normalize("NFKC")),
    'a name cannot contain ":", "@", a line break or a control character, or start with "#" or ">"',
  )
  .refine((name) => !nameKey(name).includes("(whisper"), "a name cannot look like a whisper's label")
  .refine(
    (name) => !sameName(name, HOST) && !sameName(name, EVERYONE),
    `"${HOST}" and "${EVERYONE}" are reserved; choose another name`,
  );
