/** One step of a streamed answer. A string is reply text. A promise is waited for, and its string, if any, sent. */
export type Piece =
  | string
  | PromiseLike<unknown>
  | { delta: Record<string, unknown> }
  | { chunk: Record<string, unknown> }
  | { raw: string }
  | { fault: "stall" | "comments" | "endless" | "reset" | "eof" };

export interface Call {
  name: string;
  /** A string goes out as it is, so it can be malformed. */
  arguments: Record<string, unknown> | string;
}

export interface Script {
  pieces?: Piece[];
  /** Sent as tool calls, or as JSON text to a request that offers no tools. */
  calls?: Call[];
  toolDeltas?: "fragmented" | "whole" | "no-index" | "index-0" | "no-id" | "signature" | "object";
  finish?: string;
  /** In the provider's own field names. Null sends none. */
  usage?: Record<string, unknown> | null;
  usageIn?: "last-chunk" | "finish-chunk" | "x_groq";
  /** Writes one byte at a time, which splits events and characters. */
  byteByByte?: boolean;
  stallBeforeHeaders?: boolean;
  hangUp?: boolean;
  stallAfterDone?: boolean;
  /** Answers with one JSON body although a stream was asked for. */
  unstreamed?: boolean;
  /** The whole response. A string body is sent as it is. */
  http?: { status: number; body: unknown; headers?: Record<string, string> };
}

/** A plain string is an ordinary reply, streamed word by word. */
export type Answer = string | Script;

export const call = (name: string, args: Call["arguments"] = {}): Script => ({
  calls: [{ name, arguments: args }],
});
export const select = (name: string) => call("select_speaker", { bot_name: name });
export const hold = (reason?: string) => call("hold", reason === undefined ? {} : { reason });
export const end = (reason: string) => call("end_session", { reason });

export const stream = (...pieces: Piece[]): Script => ({ pieces });
export const prose = (text: string): Script => ({ pieces: text.match(/\s*\S+|\s+/g) ?? [] });

export const httpError = (
  status: number,
  body: unknown = { error: { message: `Scripted failure ${status}` } },
  headers?: Record<string, string>,
): Script => ({ http: { status, body, headers } });

export const withUsage = (answer: Answer, input: number, output: number): Script => ({
  ...toScript(answer),
  usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
});

/** Sends nothing more until the client disconnects. */
export const STALL: Piece = { fault: "stall" };
/** Sends only comments until the client disconnects. */
export const COMMENTS: Piece = { fault: "comments" };
/** Sends words until the client disconnects. */
export const ENDLESS: Piece = { fault: "endless" };
/** Destroys the socket. */
export const RESET: Piece = { fault: "reset" };
/** Ends the response cleanly, with no finish reason. */
export const EOF: Piece = { fault: "eof" };
export const MALFORMED: Piece = { raw: 'data: {"choices": [\n\n' };

export const thinking = (text: string): Piece => ({ delta: { reasoning_content: text } });
export const errorChunk = (message = "Upstream failed", code: number | string = 502): Piece => ({
  chunk: { error: { code, message }, choices: [{ index: 0, delta: {}, finish_reason: "error" }] },
});

/** A piece that holds the stream until the test calls `open()`, optionally with text to send. */
export function gate() {
  let open!: (text?: string) => void;
  const opened = new Promise<string | undefined>((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

export function toScript(answer: Answer): Script {
  return typeof answer === "string" ? prose(answer) : answer;
}
