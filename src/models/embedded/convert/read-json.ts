import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { z } from "zod";

/** Reads one of a model's JSON files. A mismatch is one line that names the file and the key. */
export async function readJson<T>(folder: string, name: string, schema: z.ZodType<T>): Promise<T> {
  const file = join(folder, name);
  if (!existsSync(file)) throw new Error(`its folder has no ${name}`);
  const result = schema.safeParse(JSON.parse(await readFile(file, "utf8")));
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Error(
    `${issue?.path.join(".")} in ${name} is not supported (${issue?.message}); use a GGUF file`,
  );
}
