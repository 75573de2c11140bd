import { nameKey, sameName } from "../../protocol/names.js";

const MAX_SUGGESTIONS = 8;
/** As the server reads a mention: not inside an address, but straight after a script that has no spaces. */
const MENTION = /(?<![\p{sc=Latin}\p{sc=Cyrillic}\d_/])[@＠]([^\s@＠][^@＠\n]{0,63})?$/u;

const plain = (name: string): string =>
  nameKey(name)
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");

/** What has been typed of a name at the end of `text`, and the names that have a word which starts so. */
export function completions(text: string, names: string[]): { typed: string; suggestions: string[] } {
  const match = MENTION.exec(text);
  const typed = match?.[1] ?? "";
  const space = /\s$/.test(typed) ? " " : "";
  // "@Ada " is finished even with an Ada Park at the table, or Enter would call on the wrong bot.
  if (!match || (space && names.some((name) => sameName(name, typed)))) return { typed, suggestions: [] };
  const start = plain(typed) + space;
  const fitting = [
    ...names.filter((name) => sameName(name, typed)),
    ...names.filter((name) => plain(name).startsWith(start)),
    ...names.filter((name) => plain(name).includes(` ${start}`)),
  ];
  return { typed, suggestions: [...new Set(fitting)].slice(0, MAX_SUGGESTIONS) };
}
