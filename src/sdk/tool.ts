import type { OwnTool } from "../protocol/tool-settings.js";
import { check, jsonSchemaOf } from "./schema.js";
import type { Schema, Tool } from "./types.js";

/** A function that bots may call. What it returns, or the message that it throws, goes to the bot. */
export function tool<Arguments>(definition: {
  name: string;
  description: string;
  parameters: Schema<Arguments>;
  /** `auto` by default. */
  approval?: "ask" | "auto";
  run(args: Arguments, signal: AbortSignal): unknown;
}): Tool {
  const { name, description, parameters, approval = "auto" } = definition;
  const own: OwnTool = {
    name,
    description,
    approval,
    parameters: jsonSchemaOf("parameters", parameters),
    checksArguments: true,
    async run(args, signal) {
      const { value, fault } = await check(parameters, args);
      if (fault) throw new Error(`the arguments do not fit its schema. ${fault}`);
      return definition.run(value as Arguments, signal);
    },
  };
  return own;
}
