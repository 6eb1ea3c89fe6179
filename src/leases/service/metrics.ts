import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Clock } from "../../clock.js";
import type { Answer, Op } from "../rules/commands.js";
import { EVENT_TYPES } from "../rules/events.js";
import type { Auditability, Store } from "../store.js";

const RECENT_MS = 3_600_000;
/** Agents are named by clients, so the series that they can create are bounded. */
const BUSIEST_AGENTS = 100;

/** Requests are counted by each replica. The rest is read from the store at a scrape, and is the same on all. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly requests = this.counter("requests_total", "Requests that were decided.", "op", "outcome");
  private readonly denials = this.counter("denials_total", "Requests that were denied.", "reason");
  private readonly errors = this.counter("errors_total", "Requests that failed. 503 is a store error.", "status");
  private readonly events = this.counter("events_total", "Events in the store since this replica started.", "type");
  private readonly live = this.gauge("live", "Live leases.");
  private readonly liveByAgent = this.gauge("live_by_agent", "Live leases of the busiest agents.", "agent");
  private readonly stale = this.gauge("stale", "Leases seen to run out that have no expired event yet.");
  private readonly contended = this.gauge("recent_conflicts", "Conflicts in the last hour on the worst units.", "unit");
  private readonly retries = this.gauge("recent_retries", "Commands decided again in the last hour.");
  private readonly failedPushes = this.gauge("recent_failed_pushes", "Failed pushes in the last hour.");
  private readonly storeUp = this.gauge("store_up", "1 if the store answered this scrape.");
  private readonly degraded = this.gauge("auditability_degraded", "1 if evidence is failing or late.");
  private readonly sockets = this.gauge("websockets", "WebSockets that are open to this replica.");
  private readonly latency = new Histogram({
    name: "drover_lease_request_seconds",
    help: "Time from a request's arrival to its durable answer.",
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [this.registry],
  });

  /** Leases that have not been seen to end. */
  private readonly open = new Set<string | null>();
  private readonly startedAt: number;
  private cursor: string | undefined;
  private reading: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.startedAt = clock.now();
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    for (const type of EVENT_TYPES) this.events.inc({ type }, 0);
  }

  decided(op: Op, answer: Answer, elapsedMs: number): void {
    this.requests.inc({ op, outcome: "outcome" in answer ? answer.outcome : "ok" });
    if ("reason" in answer) this.denials.inc({ reason: answer.reason });
    this.latency.observe(elapsedMs / 1000);
  }

  failed(status: number): void {
    this.errors.inc({ status });
  }

  socketsOpen(count: number): void {
    this.sockets.set(count);
  }

  async scrape(auditability: Auditability): Promise<{ text: string; contentType: string }> {
    this.degraded.set(Number(auditability.state === "degraded"));
    this.reading ??= this.readStore()
      .then(
        () => this.storeUp.set(1),
        () => this.storeUp.set(0),
      )
      .finally(() => {
        this.reading = undefined;
      });
    await this.reading;
    return { text: await this.registry.metrics(), contentType: this.registry.contentType };
  }

  private async readStore(): Promise<void> {
    const { leases } = await this.store.submit({ op: "list" });
    const byAgent = new Map<string, number>();
    for (const { agent, leaseId } of leases) {
      byAgent.set(agent, (byAgent.get(agent) ?? 0) + 1);
      this.open.add(leaseId);
    }
    const running = new Set<string | null>(leases.map(({ leaseId }) => leaseId));
    await this.followHistory(running);
    this.live.set(leases.length);
    this.stale.set([...this.open].filter((leaseId) => !running.has(leaseId)).length);
    this.liveByAgent.reset();
    const busiest = [...byAgent].sort(([, a], [, b]) => b - a).slice(0, BUSIEST_AGENTS);
    for (const [agent, count] of busiest) this.liveByAgent.set({ agent }, count);

    const contention = await this.store.contention(this.clock.now() - RECENT_MS);
    this.retries.set(contention.retries);
    this.failedPushes.set(contention.failedPushes);
    this.contended.reset();
    for (const { unit, conflicts } of contention.contended) this.contended.set({ unit }, conflicts);
  }

  /** Reads only what is new. A lease that was granted after the listing is added to `running`. */
  private async followHistory(running: Set<string | null>): Promise<void> {
    const range = this.cursor === undefined ? { since: this.startedAt } : { after: this.cursor };
    for await (const { events, cursor } of this.store.history(range)) {
      for (const { event_type: type, lease_id, expires_at } of events) {
        this.events.inc({ type });
        if (type === "released" || type === "expired") {
          this.open.delete(lease_id);
          running.delete(lease_id);
        } else if (expires_at !== null) {
          this.open.add(lease_id);
          if (Date.parse(expires_at) > this.clock.now()) running.add(lease_id);
        }
      }
      this.cursor = cursor;
    }
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `drover_lease_${name}`, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `drover_lease_${name}`, help, labelNames, registers: [this.registry] });
  }
}
