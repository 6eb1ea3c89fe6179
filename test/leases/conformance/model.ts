import fc from "fast-check";
import { expect } from "vitest";
import type { Leases } from "../../../src/leases/index.js";

export const MODEL_SETTINGS = { unitCaps: [{ pattern: "*/wide", cap: 2 }], agentCap: 2 };

const step = fc.record({
  op: fc.constantFrom("acquire", "acquire", "acquire", "renew", "release", "release", "list", "wait", "expire"),
  unit: fc.constantFrom("a", "b", "wide"),
  agent: fc.constantFrom("ada", "bob", "cy"),
  key: fc.nat(1),
  minutes: fc.constantFrom(10, 25),
});

export const scripts = fc.array(step, { minLength: 12, maxLength: 30 });

type Step = typeof step extends fc.Arbitrary<infer T> ? T : never;
type Entry = { unit: string; agent: string; key: string; ends: number; released: boolean; token: number };

/**
 * Plays a script against a store and against the contract written as a plain list, and compares every answer.
 * Names start with `run`, so that many scripts can share one store. With `claimsOnly`, each unit's cap is 1, an agent
 * has no cap and one key, each token is 0, and a release leaves no trace.
 */
export async function playAgainstModel(
  leases: Leases,
  script: Step[],
  run: string,
  advance?: (ms: number) => void,
  claimsOnly = false,
) {
  const prefix = claimsOnly ? `${run}:` : `${run}/`;
  const entries: Entry[] = [];
  let minute = 0;
  const live = () => entries.filter((entry) => !entry.released && minute < entry.ends);

  for (const { op, minutes, ...names } of script) {
    const [unit, agent] = [prefix + names.unit, prefix + names.agent];
    const key = `${agent}-key-number-${claimsOnly ? 0 : names.key}`;
    const ttlMs = minutes * 60_000;
    const holders = live().filter((entry) => entry.unit === unit);
    const own = holders.find((entry) => entry.key === key);
    const spent = !claimsOnly && entries.some((e) => e.unit === unit && e.key === key && e.released && minute < e.ends);

    const isCapped = !claimsOnly && live().filter((entry) => entry.agent === agent).length >= 2;

    if (op === "acquire") {
      const got = await leases.acquire({ unit, agent, key, ttlMs });
      if (own) expect(got).toMatchObject({ outcome: "granted", lease: { token: own.token } });
      else if (spent || isCapped) expect(got.outcome).toBe("denied");
      else if (holders.length >= (names.unit === "wide" && !claimsOnly ? 2 : 1)) {
        expect(got).toMatchObject({ outcome: "conflict", holders: holders.map(({ token }) => ({ token })) });
      } else {
        if (got.outcome !== "granted") expect.unreachable(`${unit} is free, but: ${JSON.stringify(got)}`);
        const earlier = entries.filter((entry) => entry.unit === unit).map(({ token }) => token);
        if (claimsOnly) expect(got.lease.token).toBe(0);
        else expect(got.lease.token).toBeGreaterThan(Math.max(0, ...earlier));
        entries.push({ unit, agent, key, ends: minute + minutes, released: false, token: got.lease.token });
      }
    } else if (op === "renew") {
      const got = await leases.renew({ unit, key, ttlMs });
      if (own) expect(got).toMatchObject({ outcome: "renewed", lease: { token: own.token } });
      else expect(["expired", "denied"]).toContain(got.outcome);
      if (own) own.ends = minute + minutes;
    } else if (op === "release") {
      const { outcome } = await leases.release({ unit, key });
      // With no trace of a release, a repeat cannot be told from a claim that never was.
      if (own || !claimsOnly) expect(outcome).toBe(own || spent ? "released" : "denied");
      if (own) own.released = true;
    } else if (op === "wait" && advance) {
      // Never a multiple of five, so the real seconds that a script takes cannot tip a lease over its end.
      minute += 7.3;
      advance(7.3 * 60_000);
    } else {
      if (op === "expire") await leases.expire();
      const listed = (await leases.list()).leases.filter((lease) => lease.unit.startsWith(prefix));
      const nameOf = (held: { unit: string; agent: string; token: number }) =>
        [held.unit, held.agent, held.token].join();
      expect(listed.map(nameOf).sort()).toEqual(live().map(nameOf).sort());
    }
  }
}
