import { JsonSchema } from "../protocol/json-schema.js";
import { checkReferences } from "../protocol/outcome.js";
import type { OwnTool } from "../protocol/tool-settings.js";
import type { Source } from "./source.js";

/** A tool that runs in this process, so that checking its arguments falls to us. */
export function singleTool(tool: OwnTool, timeoutSeconds?: number): Source {
  const { name, description, parameters, approval = "ask" } = tool;
  return {
    timeoutSeconds,
    async tools() {
      checkReferences(parameters, (path, message) => {
        throw new Error(`${["parameters", ...path].join(".")} ${message}`);
      });
      return [{ name, description, parameters, approval }];
    },
    async call(_, args, signal) {
      const errors = tool.checksArguments ? [] : new JsonSchema(parameters).faults(args);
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
