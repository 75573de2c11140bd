import { type Meter, ValueType } from "@opentelemetry/api";
import type { SessionEvent } from "../protocol/events.js";
import type { PaidCall } from "./calls.js";

export type Census = () => { sessions: number; clients: number } | undefined;

export interface Metrics {
  count(event: SessionEvent, paid?: PaidCall): void;
  deadAir(seconds: number): void;
}

const DEAD_AIR_BUCKETS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120];

export function createMetrics(meter: Meter, census: Census): Metrics {
  const whole = (unit: string, description: string) => ({ unit, description, valueType: ValueType.INT });
  meter
    .createObservableGauge(
      "roundtable.sessions.active",
      whole("{session}", "Sessions that this process drives."),
    )
    .addCallback((result) => result.observe(census()?.sessions ?? 0));
  meter
    .createObservableGauge("roundtable.clients.connected", whole("{client}", "Clients of this process."))
    .addCallback((result) => result.observe(census()?.clients ?? 0));
  const ended = meter.createCounter("roundtable.sessions.ended", whole("{session}", "Endings, by cause."));
  const decisions = meter.createCounter(
    "roundtable.decisions",
    whole("{decision}", "Decisions, by who made them."),
  );
  const fallbacks = meter.createCounter(
    "roundtable.fallbacks",
    whole("{decision}", "Decisions for which the orchestrator gave no usable answer."),
  );
  const replies = meter.createCounter("roundtable.replies", whole("{reply}", "Replies, by how they ended."));
  const tokens = (name: string, description: string) =>
    meter.createCounter(`gen_ai.client.inference.usage.${name}`, whole("{token}", description));
  const input = tokens("input_tokens", "Tokens read, cached ones included.");
  const cached = tokens("cache_read.input_tokens", "Tokens read from the provider's cache.");
  const output = tokens("output_tokens", "Tokens written.");
  const cost = meter.createCounter("roundtable.cost", {
    unit: "{USD}",
    description: "Spent, where the price is known.",
  });
  const deadAir = meter.createHistogram("roundtable.dead_air", {
    unit: "s",
    description: "From a reply's end or a person's message to the next first token.",
    advice: { explicitBucketBoundaries: DEAD_AIR_BUCKETS },
  });
  // An alert on its rise needs a series that was there before.
  fallbacks.add(0);

  return {
    deadAir: (seconds) => deadAir.record(seconds),
    count(event, paid) {
      if (event.type === "session_end") ended.add(1, { "roundtable.session.cause": event.cause });
      if (event.type === "complete") replies.add(1, { "roundtable.reply.status": event.status });
      if (event.type === "decision") decisions.add(1, { "roundtable.decision.by": event.by });
      if (event.type === "decision" && event.by === "fallback") fallbacks.add(1);
      // A roster may name any model. Only one that answers gets a series.
      if (!paid || paid.usage.input_tokens + paid.usage.output_tokens === 0) return;
      const { usage, attributes } = paid;
      const ofText = { ...attributes, "gen_ai.token.modality": "text" };
      input.add(usage.input_tokens, ofText);
      cached.add(usage.cached_tokens, ofText);
      output.add(usage.output_tokens, ofText);
      if (usage.cost_usd !== null) cost.add(usage.cost_usd, attributes);
    },
  };
}
