import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import type { Endpoint } from "./endpoint.js";
import { Fault, faultFromBody } from "./fault.js";
import { asObject, asText, type JsonObject } from "./json.js";

/** Node's fetch gives up by itself after five minutes without headers, and the SDK reports that like a failure to connect. */
const LONGEST_CONNECT_MS = 60_000;

/** The SDK, cut off from the environment, with its failures turned into faults. */
export class Client extends OpenAI {
  constructor(endpoint: Endpoint) {
    // Whatever is left unset here, the SDK fills in from OPENAI_* variables and sends to any provider.
    super({
      baseURL: endpoint.url,
      defaultQuery: endpoint.query,
      apiKey: "replaced by the header below",
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      logLevel: "off",
      maxRetries: 0,
      timeout: endpoint.timeoutMs * 2,
    });
    // Set afterwards because the constructor merges OPENAI_CUSTOM_HEADERS into it.
    this._options.defaultHeaders = { Authorization: endpoint.authorization };
  }

  /**
   * The raw response. The SDK's stream reader waits on after `[DONE]`, drops a last event that has no blank
   * line, and reads a JSON or HTML body as an empty stream.
   */
  complete(body: JsonObject, signal: AbortSignal): Promise<Response> {
    return withFaults(this.post("/chat/completions", { body, signal }).asResponse());
  }

  listModels(signal: AbortSignal): Promise<Response> {
    return withFaults(this.get("/models", { signal }).asResponse());
  }

  /** llama-server's own route, beside `/v1`. */
  properties(signal: AbortSignal): Promise<Response> {
    return this.get(`${this.baseURL.replace(/\/v1$/, "")}/props`, { signal }).asResponse();
  }

  /** The SDK keeps only a body's `error` key, which Gemini's and Mistral's errors lack. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ) {
    return new APIError(status, { body: body ?? text }, undefined, headers);
  }
}

async function withFaults(response: Promise<Response>): Promise<Response> {
  const started = performance.now();
  try {
    return await response;
  } catch (error) {
    if (error instanceof APIConnectionTimeoutError)
      throw new Fault(
        performance.now() - started > LONGEST_CONNECT_MS ? "timeout" : "unreachable",
        "no answer",
      );
    if (error instanceof APIConnectionError) throw connectionFault(error);
    if (error instanceof APIError && error.status)
      throw faultFromBody(asObject(error.error).body, error.status, error.headers);
    throw error;
  }
}

function connectionFault(error: Error): Fault {
  let root = error;
  while (root.cause instanceof Error) root = root.cause;
  const code = asText(asObject(root).code);
  // A server that hangs up was reached, and the next request may well get through.
  if (/ECONNRESET|EPIPE|UND_ERR_SOCKET/.test(code))
    return new Fault("broken", "the connection was lost", { unanswered: true });
  return new Fault("unreachable", code || root.message);
}
