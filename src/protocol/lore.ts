import { z } from "zod";

export const LORE_LIMITS = {
  entries: 2000,
  /** Of all of one bot's entries together. Each costs one search of the latest messages. */
  keys: 5000,
  keyChars: 100,
  scanDepth: 20,
} as const;

const Keys = z.array(
  z
    .string()
    .trim()
    .min(1, "cannot be empty")
    .max(LORE_LIMITS.keyChars, `a key has at most ${LORE_LIMITS.keyChars} characters`),
);

/** Something that a bot is reminded of when one of its keys comes up. */
export const LoreEntry = z.strictObject({
  keys: Keys.describe("Plain text that calls the entry up. With none, the entry always applies."),
  content: z.string().trim().min(1, "cannot be empty"),
  and_keys: Keys.optional().describe("One of these must come up too."),
  not_keys: Keys.optional().describe("None of these may come up."),
  case_sensitive: z.boolean().optional(),
  scan_depth: z
    .int()
    .min(1)
    .max(LORE_LIMITS.scanDepth)
    .optional()
    .describe("How many of the latest messages are searched. 4 unless set."),
  priority: z.number().optional().describe("When not all entries fit, the highest stay. 0 unless set."),
});
export type LoreEntry = z.infer<typeof LoreEntry>;

export function keyCount({ keys, and_keys = [], not_keys = [] }: LoreEntry): number {
  return keys.length + and_keys.length + not_keys.length;
}

export const Lore = z
  .array(LoreEntry)
  .max(LORE_LIMITS.entries, `at most ${LORE_LIMITS.entries} lore entries are allowed`)
  .refine(
    (lore) => lore.reduce((sum, entry) => sum + keyCount(entry), 0) <= LORE_LIMITS.keys,
    `at most ${LORE_LIMITS.keys} lore keys are allowed`,
  );
