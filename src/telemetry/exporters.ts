import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { type MetricReader, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BatchSpanProcessor, type SpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { OtlpTarget } from "../config/telemetry-settings.js";

type Warn = (line: string) => void;

export function spanProcessor({ json, ...target }: OtlpTarget, warn: Warn): SpanProcessor {
  const exporter = new (json ? JsonTraces : ProtobufTraces)(target);
  return new BatchSpanProcessor(warning(exporter, "Traces", target.url, warn));
}

export function metricReader({ json, ...target }: OtlpTarget, intervalMs: number, warn: Warn): MetricReader {
  const exporter = warning(new (json ? JsonMetrics : ProtobufMetrics)(target), "Metrics", target.url, warn);
  return new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: intervalMs });
}

interface Exporter {
  export(items: never, done: (result: { code: number; error?: Error & { code?: unknown } }) => void): void;
}

/** Says so once each time that sending starts to fail. The SDK only tells a global logger, which is the host program's. */
function warning<Kind extends Exporter>(exporter: Kind, signal: string, url: string, warn: Warn): Kind {
  const send = exporter.export.bind(exporter);
  let failing = false;
  exporter.export = (items, done) =>
    send(items, (result) => {
      // The code alone, since a collector's own words may repeat a key.
      const cause = result.error?.code ?? "no answer";
      if (result.code !== 0 && !failing) warn(`${signal} cannot be sent to ${new URL(url).host} (${cause}).`);
      failing = result.code !== 0;
      done(result);
    });
  return exporter;
}
