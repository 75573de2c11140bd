import type { ToolCall, ToolSpec } from "../model.js";
import { asText, isObject, parseJson } from "./json.js";
import { readArguments } from "./tool-deltas.js";

/** A call is short, and this bounds the work that a page of braces can cause. */
const MAX_CHARS = 4000;

/** Calls that a model wrote out as text. Prose that only mentions a tool or a bot is not a call. */
export function callsInText(whole: string, tools: ToolSpec[]): ToolCall[] {
  const text = whole.slice(-MAX_CHARS);
  const names = tools.map((tool) => tool.name);
  const calls = jsonObjects(text).flatMap((value) => callsInJson(value, names));
  return calls.length ? calls : callsInMarkup(text, tools);
}

/** The outermost objects, whatever fences, tags or prose surround them. */
function jsonObjects(text: string): unknown[] {
  const found: unknown[] = [];
  for (let start = text.indexOf("{"); start >= 0; ) {
    const end = closingBrace(text, start);
    const value = parseJson(text.slice(start, end));
    if (value) found.push(value);
    start = text.indexOf("{", value ? end : start + 1);
  }
  return found;
}

function closingBrace(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{") depth++;
    else if (char === "}" && --depth === 0) return at + 1;
  }
  return start;
}

function callsInJson(value: unknown, names: string[]): ToolCall[] {
  if (Array.isArray(value)) return value.flatMap((one) => callsInJson(one, names));
  if (!isObject(value)) return [];
  for (const key of ["name", "tool", "function", "action", "call"]) {
    const { [key]: name, ...rest } = value;
    if (names.includes(asText(name)))
      return [
        {
          name: asText(name),
          arguments: readArguments(rest.arguments ?? rest.parameters ?? rest.args ?? rest),
        },
      ];
  }
  return Object.entries(value).flatMap(([key, inner]) =>
    names.includes(key) && isObject(inner) ? [{ name: key, arguments: inner }] : callsInJson(inner, names),
  );
}

/** `<function=hold>`, `[TOOL_CALLS]hold`, JSON that was cut short, or a line that starts `hold(` or `hold{`. */
const CALL_START =
  /(?:<function=|\[TOOL_CALLS\]\s*|"name"\s*:\s*")(\w+)|(?:^|<tool_call>)[ \t`[]*(\w+) ?[({]/gm;

function callsInMarkup(text: string, tools: ToolSpec[]): ToolCall[] {
  const starts = [...text.matchAll(CALL_START)];
  return starts.flatMap((start, position) => {
    const tool = tools.find(({ name }) => name === (start[1] ?? start[2]));
    if (!tool) return [];
    const rest = text.slice(start.index + start[0].length, starts[position + 1]?.index);
    const entries = Object.keys(tool.parameters.properties).flatMap((key) => {
      const value = argumentIn(rest, key);
      return value === undefined ? [] : [[key, value]];
    });
    return [{ name: tool.name, arguments: Object.fromEntries(entries) }];
  });
}

/** `<parameter=key>value</parameter>`, `"key": "value"`, `key='value'`, or a lone quoted value. */
function argumentIn(text: string, key: string): string | undefined {
  const tagged = new RegExp(`<parameter=${key}>(.*?)</parameter>`, "s").exec(text);
  if (tagged) return tagged[1]?.trim();
  const quoted = new RegExp(
    `(?:${key}["']?\\s*[:=]\\s*|^(?!"\\s*,))(["'])((?:\\\\.|(?!\\1)[^\\\\])*)\\1(?=\\s*[,)}])`,
    "s",
  );
  const value = quoted.exec(text)?.[2];
  return value && (asText(parseJson(`"${value}"`)) || value);
}
