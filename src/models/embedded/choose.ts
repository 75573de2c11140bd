import type { Token } from "node-llama-cpp";
import type { ToolCall, ToolSpec } from "../model.js";
import type { ChooseJob } from "./messages.js";
import { endsTurn, wholeCharacters } from "./reply.js";
import { type Bench, Run } from "./run.js";

const FREE_TEXT_TOKENS = 48;

interface Candidate {
  call: ToolCall;
  /** The call as the model would write it, up to its first free-text argument. */
  tokens: Token[];
  /** Each free-text argument, with the tokens that lead to its value. */
  blanks: { key: string; lead: Token[] }[];
}

/**
 * Walks the allowed calls token by token, and asks the model only where they part. So the answer is always
 * one of them, and most of it costs no more than reading does.
 */
export async function choose(bench: Bench, { caller, prompt, tools, allowed }: ChooseJob): Promise<ToolCall> {
  const candidates = allowed.map((call) => candidate(bench, call, tools));
  const system = `${prompt.system}\n\n${describe(tools)}`;
  const room = Math.max(...candidates.map(longestLength));
  const run = await Run.start(bench, caller, bench.format.tokens({ ...prompt, system }), room);

  const { call, blanks } = await walk(run, candidates);
  const filled = { ...call.arguments };
  for (const { key, lead } of blanks) {
    run.force(lead);
    filled[key] = await freeText(bench, run);
  }
  return { name: call.name, arguments: filled };
}

function describe(tools: ToolSpec[]): string {
  const lines = tools.map(({ name, description, parameters }) => {
    const hints = Object.entries(parameters.properties).map(
      ([key, value]) => `, "${key}": "<${value.description}>"`,
    );
    return `{"tool": "${name}"${hints.join("")}} ${description}`;
  });
  return ["A tool call is one line of JSON:", ...lines].join("\n");
}

function candidate({ format }: Bench, call: ToolCall, tools: ToolSpec[]): Candidate {
  const properties = tools.find((tool) => tool.name === call.name)?.parameters.properties ?? {};
  const free = Object.keys(properties).filter((key) => !(key in call.arguments) && !properties[key]?.enum);
  const fields = [["tool", call.name], ...Object.entries(call.arguments)].map((pair) =>
    pair.map((part) => JSON.stringify(part)).join(": "),
  );
  return {
    call,
    tokens: format.text(`{${fields.join(", ")}${free.length > 0 ? "," : "}"}`),
    blanks: free.map((key, index) => ({ key, lead: format.text(`${index > 0 ? "," : ""} "${key}": "`) })),
  };
}

function longestLength({ tokens, blanks }: Candidate): number {
  return blanks.reduce((sum, { lead }) => sum + lead.length + FREE_TEXT_TOKENS, tokens.length);
}

async function walk(run: Run, candidates: Candidate[]): Promise<Candidate> {
  let left = candidates;
  for (let at = 0; ; at++) {
    const finished = left.find(({ tokens }) => tokens.length === at);
    if (finished) return finished;
    const options = [...new Set(left.map(({ tokens }) => tokens[at] as Token))];
    const odds = options.length > 1 ? await run.odds() : undefined;
    // A tie goes to the earlier call, which the caller thinks likelier.
    const next = options.reduce((best, token) =>
      (odds?.get(token) ?? 0) > (odds?.get(best) ?? 0) ? token : best,
    );
    run.force([next]);
    left = left.filter(({ tokens }) => tokens[at] === next);
  }
}

/** One sentence at most, up to the closing quote. */
async function freeText({ model }: Bench, run: Run): Promise<string> {
  const decode = wholeCharacters(model);
  let text = "";
  let count = 0;
  for await (const token of run.write({ temperature: 0 })) {
    if (endsTurn(model, token)) break;
    text += decode(token);
    const end = text.search(/(?<!\\)"|\n|(?<=\p{Ll}{3}[.!?]) /u);
    if (end >= 0) text = text.slice(0, end);
    else if (++count < FREE_TEXT_TOKENS) continue;
    else text = `${text.replace(/\s+\S*$/, "")}…`;
    break;
  }
  return text.replaceAll('\\"', '"').trim();
}
