import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Clock, systemClock } from "../../../src/clock.js";
import {
  type Acquired,
  type Leases,
  openLeases,
  readIdentity,
  type SettingsChange,
} from "../../../src/leases/index.js";
import { scratch } from "../../support/repository.js";
import { MODEL_SETTINGS, playAgainstModel, scripts } from "./model.js";
import { racers } from "./race.js";

export interface StoreUnderTest {
  /** An address that no test has used. It is called inside a test, so it may use `onTestFinished`. */
  address(): string | Promise<string>;
  /** True if the store goes by its clients' clocks. If not, tests of expiry really wait. */
  usesClientClock: boolean;
  /** For every store that the suite makes. */
  settings?: SettingsChange;
  /** Key file for every client, racing processes included. */
  identityFile?: () => string;
  /**
   * For a store that keeps only a claim: its unit, agent and times. It has no settings, tokens, metadata or reasons, a
   * key works on one machine, and a claim that has expired stays until a sweep. It is held to all the rest.
   */
  claimsOnly?: { holdsId(id: string): boolean; minTtlMs: number };
  /** Is given each client in this process before a test is. */
  prepare?(leases: Leases): Promise<unknown>;
  /** How many scripts the model-based test plays. */
  modelRuns?: number;
}

const ONE_WINS = ["conflict", "conflict", "conflict", "granted"];

export function skewedClock() {
  let offsetMs = 0;
  const clock: Clock = { ...systemClock, now: () => Date.now() + offsetMs };
  const advance = (ms: number) => {
    offsetMs += ms;
  };
  return { clock, advance };
}

export function granted(got: Acquired) {
  if (got.outcome !== "granted") expect.unreachable(`Expected a grant, got ${JSON.stringify(got)}`);
  return got;
}

export async function eventsOf(leases: Leases) {
  const events = [];
  for await (const event of leases.events()) if (event.event_type !== "configured") events.push(event);
  return events;
}

/** The contract, as every store must keep it. The races run `dist/`, so build first. */
export function conformance(name: string, store: StoreUnderTest) {
  const { claimsOnly } = store;
  // A test that does not apply is not declared, since a skip means that a tool is missing.
  const testIf = (applies: boolean) => (name: string, run: () => Promise<void>) => applies && test(name, run);
  const withSettings = testIf(!claimsOnly);
  /** What is expected only of a store that keeps more than claims. */
  const beyondClaims = <T extends object>(fields: T) => (claimsOnly ? {} : fields) as Partial<T>;
  const expectLater = (got: Acquired, { token }: { token: number }) =>
    claimsOnly ? expect(granted(got).lease.token).toBe(0) : expect(granted(got).lease.token).toBeGreaterThan(token);

  /** Two clients that share nothing but a new store. */
  async function world(settings: SettingsChange = {}) {
    const address = await store.address();
    const { clock, advance } = skewedClock();
    const env: Record<string, string> = store.identityFile ? { DROVER_IDENTITY: store.identityFile() } : {};
    const identity = env.DROVER_IDENTITY ? await readIdentity(env.DROVER_IDENTITY) : undefined;
    const open = async (create: boolean) => {
      const leases = await openLeases(address, { create, clock, identity, stateDirectory: scratch() });
      onTestFinished(() => leases.close());
      await store.prepare?.(leases);
      return leases;
    };
    const one = await open(true);
    const wanted = { ...store.settings, ...settings };
    if (Object.keys(wanted).length > 0) await one.configure(wanted);
    const shortTtlMs = claimsOnly?.minTtlMs ?? (store.usesClientClock ? 60_000 : 2000);
    // A claim is live through its last second.
    const lateMs = claimsOnly ? 1000 : 0;
    const outlast = async () =>
      store.usesClientClock ? advance(shortTtlMs + lateMs) : systemClock.sleep(shortTtlMs + 50);
    const race = (count: number) => racers(address, count, env);
    return { one, other: await open(false), race, shortTtlMs, outlast, advance };
  }

  const typesOf = async (leases: Leases) => (await eventsOf(leases)).map((event) => event.event_type);
  const outcomesOf = (answers: { outcome: string }[]) => answers.map(({ outcome }) => outcome).sort();

  describe(`the lease contract on ${name}`, () => {
    test("a lease excludes others from its grant to its release, and only its key proves it", async () => {
      const { one, other, advance } = await world();
      const { lease, key } = granted(await one.acquire({ unit: "T1", agent: "ada", metadata: { host: "a" } }));
      expect(lease).toMatchObject({
        unit: "T1",
        agent: "ada",
        generation: 1,
        ...beyondClaims({ metadata: { host: "a" } }),
      });
      expect(Date.parse(lease.expiresAt) - Date.parse(lease.acquiredAt)).toBe(7_200_000);
      expect(await other.acquire({ unit: "T1", agent: "ada" })).toEqual({ outcome: "conflict", holders: [lease] });
      const guess = { unit: "T1", key: "not-the-key-at-all" };
      expect(outcomesOf([await other.renew(guess), await other.release(guess)])).toEqual(["denied", "denied"]);

      // A claim's time is in whole seconds, so a renewal within the same one changes nothing.
      if (claimsOnly) advance(1000);
      const renewed = await (claimsOnly ? one : other).renew({ unit: "T1", key });
      const same = { leaseId: lease.leaseId, token: lease.token, ...beyondClaims({ generation: 2 }) };
      expect(renewed).toMatchObject({ lease: same });
      expect((await one.inspect("T1")).leases).toMatchObject([same]);
      expect(await one.release({ unit: "T1", key, reason: "done" })).toEqual({ outcome: "released" });
      expectLater(await other.acquire({ unit: "T1", agent: "bob" }), lease);
      expect(await one.list({ agent: "ada" })).toEqual({ leases: [] });

      const events = await eventsOf(one);
      expect(events.map((event) => event.event_type)).toEqual(["acquired", "renewed", "released", "acquired"]);
      expect(events[2]).toMatchObject({
        lease_id: lease.leaseId,
        work_unit_id: "T1",
        agent_id: "ada",
        ...beyondClaims({ reason: "done" }),
      });
      expect(new Set(events.map((event) => event.event_id)).size).toBe(4);
      expect(JSON.stringify(events)).not.toContain(key);
      expect(await other.storeId()).toBe(await one.storeId());
    });

    withSettings(
      "a repeat gets the same lease, before any cap or pause; one that comes after the release is denied",
      async () => {
        const { one, other } = await world({ agentCap: 1 });
        const request = { unit: "T1", agent: "ada", key: "a-key-of-my-own-making" };
        const { lease } = granted(await one.acquire(request));
        await one.configure({ paused: true });
        expect(granted(await other.acquire(request)).lease).toEqual(lease);
        expect(await other.acquire({ unit: "T2", agent: "bob" })).toMatchObject({
          outcome: "denied",
          reason: "paused",
        });
        await one.configure({ paused: false });
        expect(outcomesOf([await one.release(request), await other.release(request)])).toEqual([
          "released",
          "released",
        ]);
        expect(await other.acquire(request)).toMatchObject({ outcome: "denied", reason: "released" });
        expect(await typesOf(one)).toEqual(["acquired", "denied", "released"]);
      },
    );

    test("an expired lease cannot be revived, needs no sweep, and expires once", async () => {
      const { one, other, shortTtlMs, outlast } = await world();
      const first = granted(await one.acquire({ unit: "T1", agent: "ada", ttlMs: shortTtlMs }));
      const second = granted(await one.acquire({ unit: "T2", agent: "ada", ttlMs: shortTtlMs }));
      await outlast();
      expect(await one.renew({ unit: "T1", key: first.key })).toEqual({ outcome: "expired" });
      expect(await one.list()).toEqual({ leases: [] });
      expectLater(await other.acquire({ unit: "T1", agent: "bob" }), first.lease);
      const late = await one.release({ unit: "T1", key: first.key });
      if (!claimsOnly) expect(late.outcome).toBe("denied");
      expect(await one.expire()).toEqual({ expired: claimsOnly ? [first.lease, second.lease] : [second.lease] });
      expect(await other.expire()).toEqual({ expired: [] });
      expect((await one.list()).leases).toMatchObject([{ unit: "T1", agent: "bob" }]);
      const takeover = claimsOnly ? ["acquired", "expired"] : ["expired", "acquired"];
      expect(await typesOf(one)).toEqual(["acquired", "acquired", ...takeover, "expired"]);
    });

    withSettings("caps hold among callers in one process, and count leases from before they were set", async () => {
      const { one, other } = await world({ unitCap: 2 });
      const many = (requestOf: (index: number) => { unit: string; agent: string }) =>
        Promise.all([0, 1, 2, 3, 4, 5].map((index) => (index % 2 ? one : other).acquire(requestOf(index))));
      const winners = (answers: Acquired[]) => answers.filter(({ outcome }) => outcome === "granted").length;
      expect(winners(await many((index) => ({ unit: "T", agent: `a${index}` })))).toBe(2);
      granted(await one.acquire({ unit: "early", agent: "ada" }));
      await other.configure({ agentCap: 3 });
      expect(winners(await many((index) => ({ unit: `U${index}`, agent: "ada" })))).toBe(2);
    });

    withSettings("the driver's units have cap 1, count toward no agent cap and take any TTL", async () => {
      const { one } = await world({ unitCap: 3, agentCap: 1, maxTtlMs: 60_000 });
      granted(await one.acquire({ unit: "driver:r", agent: "d", ttlMs: 3_600_000 }));
      granted(await one.acquire({ unit: "T1", agent: "d" }));
      granted(await one.acquire({ unit: "ticket:r/E/T", agent: "d", ttlMs: 3_600_000 }));
      expect((await one.acquire({ unit: "driver:r", agent: "e" })).outcome).toBe("conflict");
      expect(await one.acquire({ unit: "T2", agent: "e", ttlMs: 60_001 })).toMatchObject({ reason: "ttl" });
    });

    test("a forced release ends the lease that it names, and no other", async () => {
      const { one, other } = await world();
      const { lease, key } = granted(await one.acquire({ unit: "T1", agent: "ada" }));
      const force = { unit: "T1", leaseId: lease.leaseId, reason: "its host died" };
      expect((await other.forceRelease({ ...force, leaseId: "another" })).outcome).toBe("denied");
      expect(await other.forceRelease(force)).toEqual({ outcome: "released" });
      expect((await one.renew({ unit: "T1", key })).outcome).toBe("denied");
      const next = granted(await one.acquire({ unit: "T1", agent: "bob" }));
      await other.forceRelease(force);
      expect(await one.inspect("T1")).toEqual({ leases: [next.lease] });
      expect((await eventsOf(one))[1]).toMatchObject({
        event_type: "released",
        ...beyondClaims({ reason: "its host died", forced: true }),
      });
    });

    test("ids are any text, compared exactly, and bad input is refused", async () => {
      const { one, other } = await world();
      const texts = [
        "a/b",
        "../..",
        "-rf",
        " a b ",
        "A/B",
        "é",
        "e\u0301",
        "単位🐑",
        "__proto__",
        "'; --",
        "🐑".repeat(200),
      ];
      const ids = texts.filter((id) => claimsOnly?.holdsId(id) ?? true);
      const unfit = texts.filter((id) => !ids.includes(id)).map((unit) => ({ unit }));
      for (const got of await Promise.all(ids.map((id) => one.acquire({ unit: id, agent: id })))) granted(got);
      const listed = (await other.list()).leases.map(({ unit, agent }) => [unit, agent]);
      expect(listed.sort()).toEqual(ids.map((id) => [id, id]).sort());
      const bad = [{ unit: "" }, { unit: "x".repeat(201) }, { agent: "a\nb" }, { key: "short" }, { ttlMs: 0 }];
      for (const fault of [...bad, ...unfit, { unit: "\ud800" }, { metadata: { big: "x".repeat(4096) } }]) {
        await expect(one.acquire({ unit: "T", agent: "a", ...fault })).rejects.toMatchObject({ code: "usage" });
      }
    });

    test("reading on from a cursor leaves no gap and repeats nothing", async () => {
      const { one, other } = await world();
      let after: string | undefined;
      const readOn = async () => {
        const units = [];
        for await (const { events, cursor } of other.history({ after })) {
          units.push(...events.flatMap((event) => event.work_unit_id ?? []));
          after = cursor;
        }
        return units;
      };
      for (const unit of ["A", "B"]) await one.acquire({ unit, agent: "ada" });
      expect(await readOn()).toEqual(["A", "B"]);
      expect(await readOn()).toEqual([]);
      await one.acquire({ unit: "C", agent: "ada" });
      expect(await readOn()).toEqual(["C"]);
    });

    testIf(Boolean(claimsOnly))("of separate processes, one wins a free unit, and one an expired unit", async () => {
      const { one, race, shortTtlMs, advance } = await world();
      const start = await race(4);
      advance(-2 * shortTtlMs);
      granted(await one.acquire({ unit: "stale", agent: "gone", ttlMs: shortTtlMs }));
      advance(2 * shortTtlMs);
      for (const unit of ["free", "stale"])
        expect(outcomesOf(await start((index) => ({ unit, agent: `a${index}` })))).toEqual(ONE_WINS);
      expect((await one.list()).leases).toHaveLength(2);
    });

    withSettings(
      "of separate processes, one wins a free unit, one an expired unit, and two an agent's cap of two",
      async () => {
        const { one, race } = await world({ agentCap: 2 });
        const start = await race(4);
        const old = granted(await one.acquire({ unit: "stale", agent: "gone", ttlMs: 3000 }));
        expect(outcomesOf(await start((index) => ({ unit: "free", agent: `a${index}` })))).toEqual(ONE_WINS);
        const capped = await start((index) => ({ unit: `unit-${index}`, agent: "shared" }));
        expect(outcomesOf(capped)).toEqual(["denied", "denied", "granted", "granted"]);
        await systemClock.sleep(Date.parse(old.lease.expiresAt) - Date.now() + 50);
        expect(outcomesOf(await start((index) => ({ unit: "stale", agent: `b${index}` })))).toEqual(ONE_WINS);
        expect((await typesOf(one)).filter((type) => type === "expired")).toHaveLength(1);
        expect((await one.list()).leases).toHaveLength(4);
      },
    );

    test("it answers as a plain model of the contract does", async () => {
      const { one, advance } = await world(beyondClaims(MODEL_SETTINGS));
      let run = 0;
      const property = fc.asyncProperty(scripts, (script) =>
        playAgainstModel(one, script, `run-${run++}`, store.usesClientClock ? advance : undefined, Boolean(claimsOnly)),
      );
      await fc.assert(property, { seed: 4, numRuns: store.modelRuns ?? 3 });
    });
  });
}
