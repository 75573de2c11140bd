import { createHash } from "node:crypto";
import {
  type Attributes,
  ROOT_CONTEXT,
  type SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { BasicTracerProvider, type TracerConfig } from "@opentelemetry/sdk-trace-base";

export const SESSION = "session";

export interface FinishedSpan {
  /** Names the span within its session. */
  key: string;
  parent?: string;
  name: string;
  kind?: SpanKind;
  start: number;
  end: number;
  attributes: Attributes;
  error?: string;
}

/**
 * Writes spans once they are over, with ids that follow from the session's. So any process can add to a
 * session's trace, and name a parent that another process will write.
 */
export class SpanWriter {
  readonly provider: BasicTracerProvider;
  private readonly tracer: Tracer;
  private next = { traceId: "", spanId: "" };

  constructor(config: TracerConfig) {
    const idGenerator = { generateTraceId: () => this.next.traceId, generateSpanId: () => this.next.spanId };
    this.provider = new BasicTracerProvider({ ...config, idGenerator });
    this.tracer = this.provider.getTracer("roundtable");
  }

  write(session: string, { key, parent, name, kind, start, end, attributes, error }: FinishedSpan): void {
    const idOf = (part: string): string => hash(`${session} ${part}`).slice(0, 16);
    this.next = { traceId: hash(session).slice(0, 32), spanId: idOf(key) };
    let context = ROOT_CONTEXT;
    if (parent) {
      // Never ended, so never sent. It asks the sampler what it will say of the session's own span.
      const root = this.tracer.startSpan(SESSION, {}, ROOT_CONTEXT).spanContext();
      context = trace.setSpanContext(context, { ...root, spanId: idOf(parent) });
    }
    const all = { ...attributes, "gen_ai.conversation.id": session, "error.type": error };
    const span = this.tracer.startSpan(name, { kind, startTime: new Date(start), attributes: all }, context);
    if (error) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(end));
  }
}

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
