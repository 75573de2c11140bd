import { z } from "zod";
import { Refusal } from "./errors.js";
import { LIMITS } from "./limits.js";

export const Attachment = z.strictObject({
  name: z
    .string()
    .trim()
    .min(1)
    .max(200)
    .regex(/^[^\n\r\u2028\u2029]*$/, "must be one line"),
  text: z.string().min(1, "cannot be empty"),
});
export type Attachment = z.infer<typeof Attachment>;

export const TOO_MUCH_ATTACHED = `A session's attachments have at most ${LIMITS.attachmentBytes / 2 ** 20} MiB in all.`;

export function refuseLargeAttachments(attachments: Attachment[]): void {
  const encoder = new TextEncoder();
  const bytes = attachments.reduce((sum, { name, text }) => sum + encoder.encode(name + text).length, 0);
  if (bytes > LIMITS.attachmentBytes) throw new Refusal("too_large", TOO_MUCH_ATTACHED);
}

/** A document as a model reads it: unchanged, in a fence that nothing in it can close. */
export function fenced({ name, text }: Attachment): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = "`".repeat(longest + 1);
  return `${name}:\n${fence}\n${text}\n${fence}`;
}
