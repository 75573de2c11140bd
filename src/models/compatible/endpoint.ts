import { isIPv6 } from "node:net";
import { unescape as decodePercents } from "node:querystring";
import type { CacheHints, ProviderSettings } from "../../protocol/model-settings.js";
import { ModelError } from "../model.js";

export type TokenField = "max_tokens" | "max_completion_tokens";

/** Where one provider is and how to talk to it. */
export interface Endpoint {
  provider: string;
  /** Without credentials or a query, so it can be shown. */
  url: string;
  query: Record<string, string>;
  authorization: string | null;
  /** Whatever must never appear in a message. */
  secrets: string[];
  /** The settings that an error message tells the operator to check. */
  keySetting: string;
  urlSetting: string;
  tokenField: TokenField;
  defaultModel?: string;
  /** The server has only the models that its operator put there, so ask it before assuming a default. */
  listsModels: boolean;
  timeoutMs: number;
  maxRetries: number;
  parallel?: boolean;
  cacheHints: CacheHints;
}

interface BuiltIn {
  url: string;
  model: string;
  keyVariable?: string;
  urlVariable?: string;
}

const BUILT_IN = new Map<string, BuiltIn>(
  Object.entries({
    openai: {
      url: "https://api.openai.com/v1",
      model: "gpt-5.4-mini",
      keyVariable: "OPENAI_API_KEY",
      urlVariable: "OPENAI_BASE_URL",
    },
    openrouter: {
      url: "https://openrouter.ai/api/v1",
      model: "openai/gpt-5.4-mini",
      keyVariable: "OPENROUTER_API_KEY",
    },
    anthropic: {
      url: "https://api.anthropic.com/v1",
      model: "claude-haiku-5-5",
      keyVariable: "ANTHROPIC_API_KEY",
    },
    gemini: {
      url: "https://generativelanguage.googleapis.com/v1beta/openai",
      model: "gemini-flash-latest",
      keyVariable: "GEMINI_API_KEY",
    },
    ollama: { url: "http://127.0.0.1:11434/v1", model: "llama3.2:latest", urlVariable: "OLLAMA_HOST" },
  }),
);

/** Any other server may refuse a field that it does not know. */
const HINTS_BY_HOST = new Map<string, CacheHints>([
  ["api.openai.com", "openai"],
  ["api.mistral.ai", "openai"],
  ["openrouter.ai", "openrouter"],
]);

const HOSTED_TIMEOUT_SECONDS = 60;
/** A local server may have to load its model and read a long prompt on a CPU before its first token. */
const LOCAL_TIMEOUT_SECONDS = 300;
const LONGEST_TIMEOUT_SECONDS = 24 * 60 * 60;
const MAX_RETRIES = 3;
const LOCAL_HOST =
  /^(?:(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d+)+|\[(?:::1?|f[cde].*)\]|[^.[]+|.*\.(?:local|localhost|internal|lan))$/;

export function resolveEndpoint(provider: string, settings: ProviderSettings): Endpoint {
  const builtIn = BUILT_IN.get(provider);
  const urlSetting = builtIn?.urlVariable ?? `providers.${provider}.base_url in roundtable.yaml`;
  const keyVariable = settings.apiKeyEnv ?? builtIn?.keyVariable;

  const address = settings.baseUrl?.trim() || builtIn?.url || "";
  const parsed = URL.parse(provider === "ollama" ? ollamaUrl(address) : address);
  if (!parsed || !/^https?:$/.test(parsed.protocol))
    throw new ModelError(
      "provider_unreachable",
      `The address of provider ${provider} is not an http:// or https:// URL. Set ${urlSetting} to one, such as http://127.0.0.1:8080/v1.`,
    );
  const url = parsed.origin + parsed.pathname.replace(/(?:\/chat\/completions)?\/*$/, "");
  const isOfficial = url === builtIn?.url;

  const key = settings.apiKey?.trim();
  const needsKey = keyVariable !== undefined && (isOfficial || keyVariable !== builtIn?.keyVariable);
  if (needsKey && !key)
    throw new ModelError(
      "provider_auth",
      `Provider ${provider} needs a key. Set ${keyVariable}, or try the roster offline with --mock.`,
    );
  const keySetting = keyVariable ?? `providers.${provider}.api_key_env in roundtable.yaml`;
  // Left to fetch, this would be an error that quotes the key.
  if (key && /[^ -~]/.test(key))
    throw new ModelError(
      "provider_auth",
      `The key for ${provider} holds a line break or another character that no key has. Check ${keySetting}.`,
    );

  // fetch refuses a URL with credentials in it.
  const login = [parsed.username, parsed.password].map((part) => decodePercents(part));
  const basic = login.some(Boolean) ? Buffer.from(login.join(":")).toString("base64") : "";
  const isLocal = provider === "ollama" || LOCAL_HOST.test(parsed.hostname);
  const seconds = settings.timeoutSeconds ?? (isLocal ? LOCAL_TIMEOUT_SECONDS : HOSTED_TIMEOUT_SECONDS);
  return {
    provider,
    url,
    query: Object.fromEntries(parsed.searchParams),
    authorization: key ? `Bearer ${key}` : basic ? `Basic ${basic}` : null,
    secrets: [key ?? "", basic, ...login, ...parsed.searchParams.values()].filter(Boolean),
    keySetting,
    urlSetting,
    // Ollama silently ignores the newer field, and may be what stands behind another base URL.
    tokenField: provider === "openai" && isOfficial ? "max_completion_tokens" : "max_tokens",
    defaultModel: builtIn?.model,
    listsModels: !builtIn || provider === "ollama" || (provider === "openai" && !isOfficial),
    timeoutMs: Math.ceil(Math.min(seconds, LONGEST_TIMEOUT_SECONDS) * 1000),
    maxRetries: settings.maxRetries ?? MAX_RETRIES,
    parallel: settings.parallel,
    cacheHints: settings.cacheHints ?? HINTS_BY_HOST.get(parsed.hostname) ?? "none",
  };
}

/** Reads OLLAMA_HOST as Ollama does: any part may be missing, and the port is 11434 unless a scheme is given. */
function ollamaUrl(value: string): string {
  const [, scheme, authority = "", path = ""] =
    /^(\w+:\/\/)?([^/]*)(.*)$/s.exec(value.replace(/^["']|["']$/g, "")) ?? [];
  const host = (isIPv6(authority) ? `[${authority}]` : authority)
    // The same variable tells the server where to listen, and "everywhere" is no address to connect to.
    .replace(/^(?:0\.0\.0\.0)?(?=:|$)/, "127.0.0.1")
    .replace(/^\[::\]/, "[::1]");
  const port = scheme || /:\d+$/.test(host) ? "" : ":11434";
  return `${scheme ?? "http://"}${host}${port}${path.replace(/(?:\/v1)?\/*$/, "")}/v1`;
}
