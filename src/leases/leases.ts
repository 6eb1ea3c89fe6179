import { type Clock, isoTime } from "../clock.js";
import { DroverError } from "../errors.js";
import type { Acquired, AcquireRequest, Denied, Lease, LeaseClient, Released } from "./contract.js";
import {
  acquireCommand,
  checkedId,
  configureCommand,
  type ForceReleaseRequest,
  forceReleaseCommand,
  newKey,
  releaseCommand,
  renewCommand,
} from "./requests.js";
import type { LeaseEvent } from "./rules/events.js";
import type { Settings, SettingsChange } from "./rules/settings.js";
import { type Stats, statsOf } from "./stats.js";
import type { HistoryPage, HistoryRange, Store } from "./store.js";
import { momentOf, trustLeftMs } from "./trust.js";

/** A lease store, for holders and operators alike. Bad input throws `usage`; an unavailable store, `unavailable`. */
export interface Leases extends LeaseClient {
  settings(): Promise<Settings>;
  /** Changes settings or the roster, as one event. A change of the roster needs a reason. A refusal throws `denied`. */
  configure(change: SettingsChange, reason?: string): Promise<Settings>;
  /** Ends one lease without its key. */
  forceRelease(request: ForceReleaseRequest): Promise<Released>;
  /** Writes the `expired` event of each lease that has run out. No acquire waits for this. */
  expire(): Promise<{ expired: Lease[] }>;
  /** Oldest first, from `since` and up to but not including `until`. */
  events(range?: { since?: Date; until?: Date }): AsyncIterable<LeaseEvent>;
  /** The same events in pages, for a reader that will come back for more. */
  history(range?: HistoryRange): AsyncIterable<HistoryPage>;
  /** Over the last day, unless `since` says otherwise. */
  stats(range?: { since?: Date }): Promise<Stats>;
  close(): Promise<void>;
}

const DAY_MS = 86_400_000;
const SENDS_OF_A_LATE_GRANT = 3;

export function leasesOn(store: Store, clock: Clock): Leases {
  const settings = async (): Promise<Settings> => (await store.submit({ op: "settings" })).settings;

  async function acquire(request: AcquireRequest): Promise<Acquired> {
    const key = request.key ?? newKey();
    const command = acquireCommand(Object.assign({}, request, { key }));
    // A grant that comes too late is no grant. The same request again says how much of it is really left.
    for (let sends = 0; sends < SENDS_OF_A_LATE_GRANT; sends++) {
      const sent = momentOf(clock);
      const answer = await store.submit(command, key);
      if (answer.outcome === "conflict" || answer.outcome === "denied") return answer;
      if (answer.outcome === "pending" || trustLeftMs(sent, answer.remainingMs, clock) > 0)
        return Object.assign(answer, { key });
    }
    const message = `The store answers too slowly for a lease this short on ${request.unit}.`;
    throw new DroverError("unavailable", message, "Use a longer TTL.");
  }

  async function* events({ since, until }: { since?: Date; until?: Date } = {}): AsyncIterable<LeaseEvent> {
    const [from, to] = [since, until].map((time) => time && isoTime(time.getTime()));
    for await (const page of store.history({ since: since?.getTime() })) {
      yield* page.events.filter(({ occurred_at }) => !(from && occurred_at < from) && !(to && occurred_at >= to));
    }
  }

  return {
    settings,
    storeId: async () => (await settings()).storeId,
    acquire,
    renew: async (request) => store.submit(renewCommand(request), request.key),
    release: async (request) => store.submit(releaseCommand(request), request.key),
    forceRelease: async (request) => store.submit(forceReleaseCommand(request)),
    inspect: async (unit) => store.submit({ op: "inspect", unit: checkedId("unit", unit) }),
    list: async ({ agent } = {}) =>
      store.submit({ op: "list", agent: agent === undefined ? undefined : checkedId("agent", agent) }),
    expire: async () => allowed(await store.submit({ op: "expire" })),
    configure: async (change, reason) => allowed(await store.submit(await configureCommand(change, reason))).settings,
    events,
    history: (range = {}) => store.history(range),
    stats: ({ since } = {}) => statsOf(store, since?.getTime() ?? Math.max(0, clock.now() - DAY_MS)),
    close: () => store.close(),
  };
}

function allowed<T extends object>(answer: T | Denied): T {
  if (!("outcome" in answer)) return answer;
  throw new DroverError("denied", `Denied (${answer.reason}).`, answer.detail ?? "Ask an operator of the store.");
}
