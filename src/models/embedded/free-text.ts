import type { LlamaModel } from "node-llama-cpp";
import { endsTurn, wholeCharacters } from "./reply.js";
import type { Run } from "./run.js";

export const FREE_TEXT_TOKENS = 48;

/** A closing quote, a line's end or a sentence's. */
const END = /["”\n]|(?<=\p{Ll}{3}[.!?]) /u;

/** Has the model finish a quotation that the run has opened, in one sentence at most. */
export async function freeText(model: LlamaModel, run: Run): Promise<string> {
  const decode = wholeCharacters(model);
  let text = "";
  let count = 0;
  for await (const token of run.write({ temperature: 0 })) {
    if (endsTurn(model, token)) break;
    text += decode(token);
    if (END.test(text)) return text.slice(0, text.search(END)).trim();
    if (++count === FREE_TEXT_TOKENS) return `${text.trim().replace(/\s+\S*$/, "")}…`;
  }
  return text.trim();
}
