import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/client/stdio";

interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** Waits for its input to end, as it does even when we are killed outright, and then ends the process group. */
const WATCHDOG = 'read line; kill -s TERM -- "-$1" || exit; sleep 1; kill -s KILL -- "-$1"';

export function processTransport(program: Program, onStderr: (text: string) => void): Transport {
  if (process.platform !== "win32") return new GroupTransport(program, onStderr);
  // Windows has no process groups, and there Node ends its children as it exits.
  const transport = new StdioClientTransport({ ...program, stderr: "pipe" });
  (transport.stderr as Readable).setEncoding("utf8").on("data", onStderr);
  return transport;
}

/**
 * Runs a server in a process group of its own, with no terminal. The SDK's transport ends only the process that
 * it started, which is often just `npx`, and ends nothing if we are killed.
 */
class GroupTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  #child?: ChildProcessWithoutNullStreams;
  #end?: () => Promise<unknown>;

  constructor(
    private readonly program: Program,
    private readonly onStderr: (text: string) => void,
  ) {}

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.program;
    const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: true });
    const report = (error: Error): void => this.onerror?.(error);
    child.on("error", report);
    if (child.pid !== undefined) {
      const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "roundtable-watchdog", String(child.pid)], {
        stdio: ["pipe", "ignore", "ignore"],
        env: getDefaultEnvironment(),
        detached: true,
      });
      watchdog.on("error", report).unref();
      const exited = new Promise((resolve) => child.once("exit", resolve));
      this.#end = () => {
        child.stdin.end();
        watchdog.stdin.destroy();
        return exited;
      };
      child.once("exit", this.#end);
    }
    await once(child, "spawn");
    this.#child = child;
    const buffer = new ReadBuffer();
    child.stdin.on("error", report);
    child.stderr.setEncoding("utf8").on("data", this.onStderr);
    child.stdout.on("data", (chunk: Buffer) => this.#receive(buffer, chunk));
    child.on("close", () => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    await this.#end?.();
  }

  #receive(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch (error) {
      this.onStderr(`${(error as Error).message}\n`);
      void this.close();
      return;
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }
}
