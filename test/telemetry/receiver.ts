import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const plain = (value) =>
  value.arrayValue?.values.map(plain) ??
  (value.intValue === undefined ? Object.values(value)[0] : Number(value.intValue));
const record = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));
const millis = (nanos) => Number(BigInt(nanos) / 1000n) / 1000;

/**
 * An OTLP/HTTP collector on loopback, closed after the test. It reads JSON, and keeps protobuf as it came.
 * `env` points a process at it, with short delays. `status` is its answer, and null gives none.
 */
export async function startReceiver({ status = 200 } = {}) {
  const requests = [];
  const spans = [];
  const points = new Map();

  const take = ({ resourceSpans = [], resourceMetrics = [] }) => {
    for (const { resource, scopeSpans } of resourceSpans) {
      for (const span of scopeSpans.flatMap((scope) => scope.spans)) {
        const [start, end] = [millis(span.startTimeUnixNano), millis(span.endTimeUnixNano)];
        spans.push({
          ...span,
          start,
          end,
          attributes: record(span.attributes),
          resource: record(resource.attributes),
        });
      }
    }
    for (const { resource, scopeMetrics } of resourceMetrics) {
      for (const { name, sum, gauge, histogram } of scopeMetrics.flatMap((scope) => scope.metrics)) {
        for (const point of (sum ?? gauge ?? histogram).dataPoints) {
          const series = {
            name,
            attributes: record(point.attributes),
            resource: record(resource.attributes),
          };
          const value = Number(point.asInt ?? point.asDouble ?? point.count);
          points.set(JSON.stringify(series), { ...point, ...series, value });
        }
      }
    }
  };

  const server = createServer(async (request, response) => {
    // A process that is killed may leave half a request.
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const type = request.headers["content-type"];
    requests.push({ path: request.url, headers: request.headers, body });
    if (type === "application/json") take(JSON.parse(String(body)));
    if (status)
      response.writeHead(status, { "content-type": type }).end(type === "application/json" ? "{}" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}`;
  /** The latest point of each series of a metric that has these attributes, from every process. */
  const series = (name, wanted = {}) =>
    [...points.values()].filter(
      (point) =>
        point.name === name &&
        Object.entries(wanted).every(([key, value]) => point.attributes[key] === value),
    );
  return {
    url,
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_BSP_SCHEDULE_DELAY: "20",
      OTEL_METRIC_EXPORT_INTERVAL: "200",
    },
    requests,
    spans,
    series,
    /** Their sum. A histogram gives its count. */
    total: (name, wanted) => series(name, wanted).reduce((sum, { value }) => sum + value, 0),
    spansOf: (id) => spans.filter(({ attributes }) => attributes["gen_ai.conversation.id"] === id),
    /** All that was sent, as text. */
    sent: () => requests.map(({ body }) => String(body)).join("\n"),
  };
}

/** Spans as an indented outline, in the order in which they began. One whose parent is missing is left out. */
export function outline(spans, parent = undefined, indent = "") {
  return spans
    .filter(({ parentSpanId }) => (parentSpanId || undefined) === parent)
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .flatMap(({ name, spanId }) => [indent + name, ...outline(spans, spanId, `${indent}  `)]);
}
