import type { Clock } from "../../../src/clock.js";
import type { Acquired, Lease, Leases, Released, Renewed } from "../../../src/leases/index.js";

/** A key is also the name of its claim: the acquire puts it in the metadata, so a lease says which request made it. */
export type Request =
  | { op: "acquire"; unit: string; key: string; agent: string; ttlMs: number }
  | { op: "renew"; unit: string; key: string; ttlMs: number }
  | { op: "release"; unit: string; key: string }
  | { op: "force"; unit: string; key: string; leaseId: string }
  | { op: "inspect"; unit: string };

export type Answer = Acquired | Renewed | Released | { outcome: "seen"; leases: Lease[] };

/** One call, as its client saw it. Without an answer it has no end: it may take effect at any later time, or never. */
export interface Call {
  request: Request;
  sentAt: number;
  answeredAt: number;
  answer?: Answer;
}

/** A claims branch stores no metadata, so there each claim has an agent of its own, named after its key. */
export const keyOf = (lease: Lease) => lease.metadata.key ?? lease.agent;

/** Makes calls, and notes them. No two of its times are equal, so they give the order of all sends and answers. */
export class History {
  readonly calls: Call[] = [];
  private last = 0;

  constructor(private readonly clock: Clock) {}

  async send(leases: Leases, request: Request) {
    const call: Call = { request, sentAt: this.now(), answeredAt: Infinity };
    this.calls.push(call);
    const answer = await answerTo(leases, request);
    if (answer.outcome !== "pending") Object.assign(call, { answer, answeredAt: this.now() });
    return answer;
  }

  /** A list is no snapshot of a store with shards, so it is noted as one look at each unit. */
  async list(leases: Leases) {
    const sentAt = this.now();
    const all = (await leases.list()).leases;
    const answeredAt = this.now();
    for (const unit of new Set([...this.calls.map(({ request }) => request.unit), ...all.map(({ unit }) => unit)])) {
      const answer = { outcome: "seen", leases: all.filter((lease) => lease.unit === unit) } as const;
      this.calls.push({ request: { op: "inspect", unit }, sentAt, answeredAt, answer });
    }
  }

  private now() {
    this.last = Math.max(this.clock.now(), this.last + 0.001);
    return this.last;
  }
}

async function answerTo(leases: Leases, request: Request): Promise<Answer> {
  switch (request.op) {
    case "acquire":
      return leases.acquire({ ...request, metadata: { key: request.key } });
    case "renew":
      return leases.renew(request);
    case "release":
      return leases.release(request);
    case "force":
      return leases.forceRelease({ ...request, reason: "it is in the way" });
    case "inspect":
      return { outcome: "seen", ...(await leases.inspect(request.unit)) };
  }
}
