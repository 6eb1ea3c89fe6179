import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, vi } from "vitest";
import { writePacks } from "../../../src/leases/evidence/folder.js";
import { verifyEvidence } from "../../../src/leases/evidence/verify.js";
import { DroverError, type Leases } from "../../../src/leases/index.js";
import { seededRandom } from "../../support/random.js";
import { scratch } from "../../support/repository.js";
import { type Grant, type History, violations } from "./checker.js";

export const CAPS = { unit: 1, agent: 2 };
export const FLEET_SETTINGS = { agentCap: CAPS.agent };

const UNITS = 5;
const AGENTS = 2;
const SHORT_TTL_MS = 1500;

/**
 * Clients that fight over a few units and record what they are told. They renew, release or walk away, and now and
 * then take a unit of their own and keep it to the end. An unknown outcome is settled by sending the request again.
 */
export function startFleet(clients: Leases[], { skewMs = 0, longestPauseMs = 20 } = {}) {
  const grants: Grant[] = [];
  const seen = { outages: 0, conflicts: 0 };
  let phase: "running" | "finishing" | "over" = "running";
  onTestFinished(() => {
    phase = "over";
  });

  async function work(leases: Leases, id: number) {
    const random = seededRandom(id + 1);
    const pick = (count: number) => Math.floor(random() * count);
    async function settled<T>(send: () => Promise<T>) {
      for (;;) {
        const sentAt = performance.now();
        try {
          return { ...(await send()), sentAt };
        } catch (error) {
          if (!(error instanceof DroverError && error.code === "unavailable") || phase === "over") throw error;
          seen.outages++;
          await setTimeout(pick(longestPauseMs));
        }
      }
    }

    for (let turn = 0; phase === "running"; turn++) {
      await setTimeout(pick(10));
      const name = `${id}-${turn}`;
      const fate = (["keep", "abandon", "renew", "renew", "release", "release", "release", "release"] as const)[
        pick(8)
      ];
      const names =
        fate === "keep" ? { unit: name, agent: name } : { unit: `U${pick(UNITS)}`, agent: `A${pick(AGENTS)}` };
      const request = {
        ...names,
        key: `the-key-of-turn-${name}`,
        ttlMs: fate === "abandon" ? SHORT_TTL_MS + skewMs : 600_000,
      };
      const sentAt = performance.now();
      const got = await settled(() => leases.acquire(request));
      if (got.outcome === "conflict") seen.conflicts++;
      if (got.outcome !== "granted") continue;
      const promisedUntil = got.sentAt + got.remainingMs - skewMs - 1;
      const grant: Grant = { lease: got.lease, sentAt, answeredAt: performance.now(), promisedUntil };
      grants.push(grant);
      if (fate === "keep" || fate === "abandon") continue;
      await setTimeout(pick(20));
      if (fate === "renew" && (await settled(() => leases.renew(request))).outcome !== "renewed")
        grant.disownedAt = performance.now();
      grant.releaseSentAt = performance.now();
      if ((await settled(() => leases.release(request))).outcome !== "released") grant.disownedAt ??= performance.now();
    }
  }
  const working = Promise.all(clients.map(work));

  const until = (isSo: () => boolean) => Promise.race([working, vi.waitUntil(isSo, { timeout: 100_000, interval: 5 })]);

  async function finish(witness: Leases): Promise<History> {
    phase = "finishing";
    await working;
    const { leases: live } = await witness.list();
    const at = performance.now();
    const acquired = [];
    for await (const event of witness.events()) if (event.event_type === "acquired") acquired.push(event.lease_id);
    return { grants, caps: CAPS, end: { at, live, acquired } };
  }

  return {
    seen,
    until,
    finish,
    /** Faults are timed by progress, not by the clock, so that a slow machine tests as much as a fast one. */
    afterGrants(count: number) {
      const goal = grants.length + count;
      return until(() => grants.length >= goal);
    },
    /** The clients' history passes the checker, and the store's own passes `lease verify`. */
    async expectPromisesKept(witness: Leases) {
      await until(() => seen.conflicts > 0);
      expect(violations(await finish(witness))).toEqual([]);
      const folder = scratch();
      await writePacks(witness, folder, {});
      expect((await verifyEvidence(folder)).faults).toEqual([]);
    },
  };
}
