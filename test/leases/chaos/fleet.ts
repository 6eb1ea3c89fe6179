import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, vi } from "vitest";
import { type Clock, systemClock } from "../../../src/clock.js";
import { writePacks } from "../../../src/leases/evidence/folder.js";
import { verifyEvidence } from "../../../src/leases/evidence/verify.js";
import { DroverError, type Lease, type Leases } from "../../../src/leases/index.js";
import { seededRandom } from "../../support/random.js";
import { scratch } from "../../support/repository.js";
import { unrecorded, violations } from "./checker.js";
import { History, keyOf, type Request } from "./history.js";
import type { Terms } from "./model.js";

export const FLEET_SETTINGS = { agentCap: 2, unitCaps: [{ pattern: "U0", cap: 2 }], minTtlMs: 1 };

export const FLEET_TERMS: Terms = {
  unitCap: (unit) => (unit === "U0" ? 2 : 1),
  agentCap: 2,
  skewMs: 2,
  hasOwnClock: true,
  hasKeys: true,
};

interface Options extends Partial<Terms> {
  clock?: Clock;
  units?: number;
  /** The TTL of a lease that may well run out. */
  shortTtlMs?: number;
  longestPauseMs?: number;
  /** The agent of each client that may sign only for itself. Such a client forces no release. */
  signers?: (string | undefined)[];
}

const AGENTS = 2;
const LONG_TTL_MS = 3_600_000;

export function unknownIfUnavailable(error: unknown) {
  if (!(error instanceof DroverError && error.code === "unavailable")) throw error;
  return undefined;
}

/**
 * Clients that fight over a few units, and record every call. They look, renew, release, walk away, repeat old
 * requests and force each other out. Now and then one takes a unit of its own, and keeps it to the end.
 */
export function startFleet(clients: Leases[], options: Options = {}) {
  const { clock = systemClock, units = 4, shortTtlMs = 1000, longestPauseMs = 20, signers = [] } = options;
  const terms = { ...FLEET_TERMS, ...options };
  const history = new History(clock);
  const seen = { grants: 0, conflicts: 0, unknown: 0 };
  let isRunning = true;
  onTestFinished(() => {
    isRunning = false;
  });

  async function work(leases: Leases, id: number) {
    const random = seededRandom(id + 1);
    const pick = (count: number) => Math.floor(random() * count);
    const oneIn = (count: number) => pick(count) === 0;
    const forces = signers[id] === undefined;

    /** An unknown outcome is settled by sending the request again. */
    async function settled(request: Request) {
      for (;;) {
        const answer = await history.send(leases, request).catch(unknownIfUnavailable);
        if (answer && answer.outcome !== "pending") return answer;
        seen.unknown++;
        if (!isRunning) return undefined;
        await setTimeout(pick(longestPauseMs));
      }
    }

    const forceOut = (lease: Lease) =>
      settled({ op: "force", unit: lease.unit, key: keyOf(lease), leaseId: lease.leaseId });

    async function use(claim: Request & { op: "acquire" }) {
      const { unit, key, ttlMs } = claim;
      if (ttlMs === shortTtlMs && oneIn(2)) return;
      await setTimeout(pick(20));
      if (oneIn(8)) await settled(claim);
      if (oneIn(3)) await settled({ op: "renew", unit, key, ttlMs });
      await settled({ op: "release", unit, key });
      if (oneIn(8)) await settled({ op: "release", unit, key });
      if (oneIn(8)) await settled({ op: "renew", unit, key, ttlMs });
      if (oneIn(8) && terms.hasKeys) await settled(claim);
    }

    const mine: (Request & { op: "acquire" })[] = [];
    for (let turn = 0; isRunning; turn++) {
      await setTimeout(pick(10));
      const key = `key-of-client-${id}-in-turn-${turn}`;
      const keeps = forces && oneIn(10);
      const unit = keeps ? key : `U${pick(units)}`;
      const agent = signers[id] ?? (keeps || !terms.hasKeys ? key : `A${pick(AGENTS)}`);
      if (oneIn(6)) await settled({ op: "inspect", unit });
      if (oneIn(30)) await history.list(leases).catch(unknownIfUnavailable);
      // A lease that was left may have run out by now, or be about to.
      const old = oneIn(6) && mine.findLast(({ ttlMs }) => ttlMs === shortTtlMs);
      if (old) await settled({ op: "renew", unit: old.unit, key: old.key, ttlMs: shortTtlMs });

      const claim = { op: "acquire", unit, key, agent, ttlMs: !keeps && oneIn(4) ? shortTtlMs : LONG_TTL_MS } as const;
      const got = await settled(claim);
      if (got?.outcome === "granted") {
        seen.grants++;
        mine.push(claim);
        if (!keeps) await use(claim);
      } else if (got?.outcome === "conflict") {
        seen.conflicts++;
        if (forces && oneIn(6)) await forceOut(got.holders[0]);
      } else if (got && forces && oneIn(6)) {
        // A request that landed late can leave a lease that nobody knows they have.
        const look = await settled({ op: "inspect", unit });
        if (look?.outcome === "seen" && look.leases[0]) await forceOut(look.leases[0]);
      }
    }
  }
  const working = Promise.all(clients.map(work));

  const until = (isSo: () => boolean) => Promise.race([working, vi.waitUntil(isSo, { timeout: 100_000, interval: 5 })]);

  /** Stops the clients, has the witness look at every unit, and judges all that was recorded. */
  async function verdict(witness: Leases) {
    await until(() => seen.conflicts > 0);
    isRunning = false;
    await working;
    await history.list(witness);
    const events = [];
    for await (const event of witness.events()) events.push(event);
    return [...violations(history.calls, terms), ...unrecorded(history.calls, events, terms)];
  }

  return {
    history,
    seen,
    until,
    verdict,
    /** Faults are timed by progress, not by the clock, so that a slow machine tests as much as a fast one. */
    afterGrants(count: number) {
      const goal = seen.grants + count;
      return until(() => seen.grants >= goal);
    },
    /** The clients' history is linearizable, and the store's own passes `lease verify`. */
    async expectPromisesKept(witness: Leases) {
      expect(await verdict(witness)).toEqual([]);
      const folder = scratch();
      await writePacks(witness, folder, {});
      expect((await verifyEvidence(folder)).faults).toEqual([]);
    },
  };
}
