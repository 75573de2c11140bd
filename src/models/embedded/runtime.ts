import { availableParallelism } from "node:os";
import type { Llama, LlamaModel } from "node-llama-cpp";
import { reasonOf } from "./errors.js";

const INSTALL = "npm install node-llama-cpp@3.21.1";

/** Starts llama.cpp from the binaries that came with its package. Nothing is ever compiled or fetched. */
export async function startRuntime(): Promise<Llama> {
  const { getLlama } = await import("node-llama-cpp").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error(`its runtime is not installed (add it with \`${INSTALL}\`)`);
  });
  const llama = await getLlama({ build: "never", skipDownload: true, progressLogs: false }).catch(
    (error: unknown) => {
      throw new Error(`node-llama-cpp has no binary that runs on this machine (${reasonOf(error)})`);
    },
  );
  // The default is at least four, and llama.cpp's threads spin: more of them than cores is many times slower.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
  return llama;
}

export async function loadModel(llama: Llama, modelPath: string): Promise<LlamaModel> {
  // A failed load says only that it failed. The cause is the first error in llama.cpp's log.
  let cause: string | undefined;
  llama.logger = (level, message) => {
    if (level === "error") cause ??= message;
  };
  try {
    return await llama.loadModel({ modelPath });
  } catch (error) {
    throw new Error(`it could not be loaded (${reasonOf(cause ?? error)})`);
  }
}
