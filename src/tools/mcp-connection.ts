import { statSync } from "node:fs";
import { resolve } from "node:path";
import {
  type CallToolResult,
  Client,
  type Tool as McpTool,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { McpServer } from "../protocol/tool-settings.js";
import { processTransport } from "./mcp-process.js";
import { reasonOf, Unanswered } from "./source.js";
import type { ToolOutcome } from "./toolbox.js";

export interface Surroundings {
  folder: string;
  version: string;
  debug(text: string): void;
  redact(text: string): string;
}

/** `npx` may have to download a server first. */
const START_MS = 60_000;
const PING_MS = 2000;
/** The caller's signal is the only limit on a call, but the SDK must be given one. */
const NEVER_MS = 2 ** 31 - 1;

/** One life of an MCP server: a process, or a session over HTTP. */
export class McpConnection {
  #alive = true;
  #stderr = "";
  #tools?: Promise<McpTool[]>;
  #probe?: Promise<void>;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly ready: Promise<void>;

  constructor(
    private readonly entry: McpServer,
    private readonly surroundings: Surroundings,
  ) {
    const { command = "", args = [], env = {}, url, headers } = entry;
    const { folder, version, debug } = surroundings;
    const cwd = resolve(folder, entry.cwd ?? ".");
    // Starting it there would fail as if the command were missing.
    if (entry.cwd && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`its \`cwd\`, ${entry.cwd}, is not a folder`);
    this.#transport = url
      ? // A redirect would carry the operator's headers to wherever it led.
        new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers, redirect: "error" } })
      : processTransport({ command, args, env, cwd }, (text) => {
          this.#stderr = (this.#stderr + text).slice(-20_000);
          debug(text);
        });
    this.#client = new Client({ name: "roundtable", version });
    this.#client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.#tools = undefined;
    });
    this.#client.onclose = () => {
      this.#alive = false;
    };
    this.ready = this.#connect();
  }

  /** Over HTTP nothing says that a server has gone or has forgotten us, so it is asked. */
  async isAlive(): Promise<boolean> {
    if (this.#alive && this.entry.url) {
      this.#probe ??= this.#ping().finally(() => {
        this.#probe = undefined;
      });
      await this.#probe;
    }
    return this.#alive;
  }

  tools(refresh: boolean): Promise<McpTool[]> {
    if (refresh) this.#tools = undefined;
    this.#tools ??= this.#client.listTools(undefined, { cacheMode: "refresh", timeout: START_MS }).then(
      // The others run only as background tasks, which a reply cannot wait for.
      ({ tools }) => tools.filter(({ execution }) => execution?.taskSupport !== "required"),
      (error) => {
        this.#tools = undefined;
        throw error;
      },
    );
    return this.#tools;
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutcome> {
    try {
      const result = await this.#client.callTool({ name, arguments: args }, { signal, timeout: NEVER_MS });
      return { status: result.isError ? "error" : "complete", content: textOf(result) };
    } catch (error) {
      if (error instanceof ProtocolError || (await this.isAlive())) throw error;
      throw new Unanswered("its server stopped during the call, which may or may not have taken effect");
    }
  }

  async close(): Promise<void> {
    const transport = this.#transport;
    if (this.#alive && transport instanceof StreamableHTTPClientTransport) {
      // Closing aborts the farewell, if the server is slow to take it.
      const timer = setTimeout(() => void transport.close(), PING_MS);
      this.#alive = false;
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
    }
    this.#alive = false;
    await transport.close();
  }

  async #connect(): Promise<void> {
    const { debug, redact } = this.surroundings;
    try {
      await this.#client.connect(this.#transport, { timeout: START_MS });
    } catch (error) {
      await this.close();
      if ((error as NodeJS.ErrnoException).code === "ENOENT") {
        throw new Error(`the command \`${this.entry.command}\` was not found`);
      }
      const said = redact(this.#stderr).trim().slice(-600);
      throw new Error(`it did not start (${reasonOf(error)})${said && `. It said: ${said}`}`);
    }
    this.#client.onerror = (error) => {
      debug(reasonOf(error));
      // A call whose stream broke would otherwise wait for its timeout.
      void this.isAlive();
    };
  }

  async #ping(): Promise<void> {
    try {
      await this.#client.ping({ timeout: PING_MS });
    } catch (error) {
      const busy = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      if (busy || error instanceof ProtocolError) return;
      this.#alive = false;
      await this.close();
    }
  }
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `[${part.name}: ${part.uri}]`;
    if (part.type !== "resource") return `[${part.type} of type ${part.mimeType}, not shown]`;
    const { resource } = part;
    return "text" in resource
      ? `[${resource.uri}]\n${resource.text}`
      : `[${resource.uri}: not text, not shown]`;
  });
  const hasText = content.some(({ type }) => type === "text");
  if (!hasText && structuredContent !== undefined) parts.push(JSON.stringify(structuredContent));
  return parts.join("\n");
}
