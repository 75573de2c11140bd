import { ModelError } from "../model.js";

/** An error's message on one line. `fetch` keeps the useful part in `cause`. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause instanceof Error) return reasonOf(error.cause);
  const message = error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
  return message.replace(/\s+/g, " ").trim().replace(/\.$/, "");
}

export function unavailable(name: string, reason: string): ModelError {
  return new ModelError(
    "model_unavailable",
    `The embedded model ${name} is not available: ${reason}. To go on without it, set a key (such as OPENAI_API_KEY) or pass --mock.`,
  );
}
