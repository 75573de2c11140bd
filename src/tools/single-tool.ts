import type { Schema } from "@cfworker/json-schema";
import type { ToolFunction } from "../protocol/tool-settings.js";
import type { Source } from "./source.js";

/** A tool that runs in this process, so that checking its arguments falls to us. */
export function singleTool(tool: ToolFunction, timeoutSeconds?: number): Source {
  const { name, description, parameters, approval = "ask" } = tool;
  return {
    timeoutSeconds,
    tools: async () => [{ name, description, parameters, approval }],
    async call(_, args, signal) {
      const { Validator } = await import("@cfworker/json-schema");
      // The validator writes in the schema that it is given.
      const { errors } = new Validator(structuredClone(parameters) as Schema, "2020-12").validate(args);
      if (errors.length > 0) {
        const faults = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
        throw new Error(`the arguments do not fit its schema.\n${faults.join("\n")}`);
      }
      signal.throwIfAborted();
      const result = await tool.run(args, signal);
      return {
        status: "complete",
        content: typeof result === "string" ? result : (JSON.stringify(result) ?? ""),
      };
    },
  };
}
