import { describe, expect, test } from "vitest";
import { systemClock } from "../../../src/clock.js";
import type { Lease } from "../../../src/leases/index.js";
import { leasesOn } from "../../../src/leases/leases.js";
import type { SettingsChange } from "../../../src/leases/rules/settings.js";
import type { Store } from "../../../src/leases/store.js";
import { memoryStore } from "../../support/memory-leases.js";
import { violations } from "./checker.js";
import { overBadNetwork } from "./flaky.js";
import { FLEET_SETTINGS, FLEET_TERMS, startFleet } from "./fleet.js";
import type { Answer, Call, Request } from "./history.js";
import type { Terms } from "./model.js";

const TTL_MS = 100;

/** The lease of a key, which is also its agent unless it has a dash, as last decided at that time. */
function lease(key: string, token: number, decidedAt: number, more: Partial<Lease> = {}): Lease {
  const times = { acquiredAt: "", expiresAt: new Date(decidedAt + TTL_MS).toISOString() };
  const names = { leaseId: `id-${key}`, unit: "T", agent: key.split("-")[0], substrate: "", metadata: { key } };
  return { ...names, ...times, token, generation: 1, ...more };
}

/** A call from `sentAt` to `answeredAt`. */
const call = (sentAt: number, answeredAt: number, request: Request, answer?: Answer): Call => ({
  sentAt,
  answeredAt,
  request,
  answer,
});
const unanswered = (sentAt: number, request: Request) => call(sentAt, Infinity, request);
const acquire = (key: string, unit = "T") =>
  ({ op: "acquire", unit, key, agent: key.split("-")[0], ttlMs: TTL_MS }) as const;
const renew = (key: string) => ({ op: "renew", unit: "T", key, ttlMs: TTL_MS }) as const;
const release = (key: string) => ({ op: "release", unit: "T", key }) as const;
const force = (key: string, leaseId: string) => ({ op: "force", unit: "T", key, leaseId }) as const;
const granted = (sentAt: number, key: string, token: number, unit = "T", answeredAt = sentAt + 1) =>
  call(sentAt, answeredAt, acquire(key, unit), {
    outcome: "granted",
    key,
    lease: lease(key, token, sentAt, { unit }),
    remainingMs: TTL_MS,
  });
const renewed = (sentAt: number, key: string, token: number, answeredAt = sentAt + 1) =>
  call(sentAt, answeredAt, renew(key), {
    outcome: "renewed",
    lease: lease(key, token, sentAt, { generation: 2 }),
    remainingMs: TTL_MS,
  });
const released = (sentAt: number, key: string, answeredAt = sentAt + 1) =>
  call(sentAt, answeredAt, release(key), { outcome: "released" });
const denied = (sentAt: number, request: Request, reason: string) =>
  call(sentAt, sentAt + 1, request, { outcome: "denied", reason });
const conflict = (sentAt: number, key: string, ...holders: Lease[]) =>
  call(sentAt, sentAt + 1, acquire(key), { outcome: "conflict", holders });
const sees = (sentAt: number, ...leases: Lease[]) =>
  call(sentAt, sentAt + 1, { op: "inspect", unit: "T" }, { outcome: "seen", leases });

const firstWords = (found: string[]) => found.map((text) => text.split(":")[0]);
const judge = (calls: Call[], terms: Partial<Terms> = {}) =>
  firstWords(violations(calls, { ...FLEET_TERMS, skewMs: 0, ...terms }));

const ADA = granted(0, "ada", 1);
const ADAS = lease("ada", 1, 0);
const RENEWED = lease("ada", 1, 90, { generation: 2 });

describe("written histories", () => {
  test.each<[string, Call[]]>([
    ["a grant that overlaps the release before it", [ADA, released(10, "ada", 30), granted(20, "bob", 2)]],
    ["a grant once a lease has run out", [ADA, granted(100, "bob", 2)]],
    ["a grant after a release that was never answered", [ADA, unanswered(10, release("ada")), granted(20, "bob", 2)]],
    ["an unanswered acquire that never lands", [unanswered(0, acquire("ada")), granted(20, "bob", 1), sees(200)]],
    ["one that lands late", [unanswered(0, acquire("ada")), sees(10), conflict(30, "bob", lease("ada", 1, 20))]],
    ["a lease kept by an unanswered renewal", [ADA, unanswered(90, renew("ada")), conflict(150, "bob", RENEWED)]],
    ["a release that is repeated", [ADA, released(10, "ada"), granted(20, "bob", 2), released(30, "ada")]],
    ["a forced release that misses a key's newer lease", [ADA, denied(10, force("ada", "older"), "no-such-lease")]],
  ])("it accepts %s", (_, calls) => {
    expect(judge(calls)).toEqual([]);
  });

  test.each<[string, Call[], string]>([
    ["two holders", [ADA, granted(98, "bob", 2)], "acquire granted"],
    ["two holders whose requests overlap", [granted(0, "ada", 1, "T", 9), granted(1, "bob", 2)], "acquire granted"],
    ["a grant before the release was sent", [ADA, granted(10, "bob", 2), released(20, "ada")], "acquire granted"],
    ["a token that does not rise", [ADA, released(10, "ada"), granted(20, "bob", 1)], "acquire granted"],
    [
      "a third lease for one agent",
      ["T", "U", "V"].map((unit, n) => granted(n * 2, `ada-${n}`, 1, unit)),
      "acquire granted",
    ],
    ["a released key that takes the unit again", [ADA, released(10, "ada"), granted(20, "ada", 2)], "acquire granted"],
    ["a repeat that gets another lease", [ADA, granted(10, "ada", 2)], "acquire granted"],
    [
      "a conflict with a lease that was released",
      [ADA, released(10, "ada"), conflict(20, "bob", ADAS)],
      "acquire conflict",
    ],
    ["a conflict with a lease that has run out", [ADA, conflict(100, "bob", ADAS)], "acquire conflict"],
    [
      "a conflict with a lease nobody had asked for",
      [conflict(0, "bob", ADAS), unanswered(5, acquire("ada"))],
      "acquire conflict",
    ],
    [
      "a denial for a cap that was not reached",
      [ADA, denied(10, acquire("ada-2", "U"), "agent-cap")],
      "acquire denied",
    ],
    ["a renewal after the end", [ADA, renewed(100, "ada", 1)], "renew renewed"],
    ["a renewal that changes the token", [ADA, renewed(10, "ada", 2)], "renew renewed"],
    ["a holder who is disowned", [ADA, denied(10, renew("ada"), "not-holder")], "renew denied"],
    ["a release with another's key", [ADA, released(10, "bob")], "release released"],
    [
      "a forced release that misses its lease",
      [ADA, denied(10, force("ada", "id-ada"), "no-such-lease")],
      "force denied",
    ],
    ["a stale look", [ADA, sees(10)], "inspect seen"],
    ["a renewal that is lost", [ADA, renewed(10, "ada", 1), sees(20, ADAS)], "inspect seen"],
    [
      "an unanswered acquire that is seen, and then undone",
      [unanswered(0, acquire("ada")), sees(10, ADAS), sees(20)],
      "inspect seen",
    ],
  ])("it rejects %s", (_, calls, answer) => {
    expect(judge(calls)).toEqual([answer]);
  });

  test("a renewal may land after the lease was seen to end only where clients decide, and never after a grant", () => {
    const late = [ADA, unanswered(90, renew("ada")), sees(110), sees(120, RENEWED)];
    expect([judge(late, { hasOwnClock: false }), judge(late)]).toEqual([[], ["inspect seen"]]);
    const afterGrant = [...late, granted(112, "bob", 2), released(115, "bob")];
    expect(judge(afterGrant, { hasOwnClock: false })).toEqual(["inspect seen"]);
  });

  test("a lease may end early by the skew, and by no more", () => {
    const verdicts = [90, 80].map((time) => judge([ADA, granted(time, "bob", 2)], { skewMs: 10 }));
    expect(verdicts).toEqual([[], ["acquire granted"]]);
  });
});

describe("stores with a planted fault", () => {
  const storeWith = (settings: SettingsChange = {}) => memoryStore(systemClock, { ...FLEET_SETTINGS, ...settings });

  /** Answers a look at a unit with what the look before it found. */
  function withStaleReads(store: Store): Store {
    const last = new Map<string, unknown>();
    const submit: Store["submit"] = async (command) => {
      const answer = await store.submit(command);
      if (command.op !== "inspect") return answer;
      const stale = last.get(command.unit) ?? answer;
      last.set(command.unit, answer);
      return stale as never;
    };
    return { ...store, submit };
  }

  async function verdictOn(store: Store, midway = () => {}, signers: string[] = []) {
    const clients = [0, 1, 2, 3, 4, 5].map((seed) =>
      overBadNetwork({ ...store, submit: (command) => store.submit(command) }, seed),
    );
    const fleet = startFleet(clients, { shortTtlMs: 100, signers });
    await fleet.afterGrants(25);
    midway();
    await fleet.afterGrants(25);
    return (await fleet.verdict(leasesOn(store, systemClock))).join("\n");
  }

  test.for<[string, () => Store]>([
    ["lets two hold a unit", () => storeWith({ unitCap: 2 })],
    ["answers from a stale copy", () => withStaleReads(storeWith())],
  ])("it catches one that %s", async ([, store]) => {
    expect(await verdictOn(store())).toContain("no order explains it");
  });

  test("it catches one that ignores the agent cap", async () => {
    const oneAgent = Array(6).fill("ada");
    expect(await verdictOn(storeWith({ agentCap: null }), undefined, oneAgent)).toContain("no order explains it");
  });

  test("it catches one that answers before its writes are durable, and loses them", async () => {
    const store = storeWith();
    const verdict = await verdictOn(store, () =>
      Object.assign(store, memoryStore(systemClock, FLEET_SETTINGS, "again")),
    );
    expect(verdict).toContain("no order explains it");
    expect(verdict).toContain("has 0 events");
  });
});
