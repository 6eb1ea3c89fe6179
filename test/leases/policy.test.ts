import { expect, test } from "vitest";
import { type Identity, newIdentity, signCommand } from "../../src/leases/identity.js";
import { leasesOn } from "../../src/leases/leases.js";
import { acquireCommand, releaseCommand } from "../../src/leases/requests.js";
import type { Command } from "../../src/leases/rules/commands.js";
import { refusalOf } from "../../src/leases/rules/policy.js";
import type { TrustTier } from "../../src/leases/rules/roster.js";
import { initialSettings, unitCapOf } from "../../src/leases/rules/settings.js";
import { memoryStore } from "../support/memory-leases.js";
import { eventsOf, granted, skewedClock } from "./conformance/suite.js";

const MINUTE = 60_000;
const key = "a-key-of-my-own-making";

async function swarm() {
  const { clock, advance } = skewedClock();
  const store = memoryStore(clock);
  const leases = leasesOn(store, clock);
  const enrol = async (agent: string, owner: string, tier: TrustTier) => {
    const identity = newIdentity(agent);
    await leases.configure({ member: { agent, owner, tier, status: "active", publicKey: identity.publicKey } }, "test");
    return identity;
  };
  const sign = (command: Command, identity: Identity, terms = {}) =>
    signCommand(command, identity, { storeId: "memory", deadline: clock.now() + MINUTE, ...terms });
  const cycle = async (unit: string, reason?: string) =>
    leases.release({ unit, key: granted(await leases.acquire({ unit, agent: "ada-1" })).key, reason });
  const [root, ada] = [await enrol("root", "root", "operator"), await enrol("ada-1", "ada", "trial")];
  return { store, leases, advance, enrol, sign, cycle, root, ada };
}

test("quotas count per owner, so a second agent buys nothing", async () => {
  const { leases, enrol } = await swarm();
  await enrol("ada-2", "Ada", "trial");
  granted(await leases.acquire({ unit: "ticket:r/E/T1", agent: "ada-1" }));
  expect(await leases.acquire({ unit: "T2", agent: "ada-2" })).toMatchObject({ reason: "lease-quota" });
  await leases.configure({ owner: { name: "ADA", quota: { liveLeases: 2 } } }, "an override");
  granted(await leases.acquire({ unit: "T2", agent: "ada-2" }));
});

test("a trial owner has twelve claims an hour", async () => {
  const { leases, cycle, advance } = await swarm();
  for (let claim = 0; claim < 12; claim++) await cycle("T1");
  expect(await leases.acquire({ unit: "T1", agent: "ada-1" })).toMatchObject({ reason: "claim-quota" });
  advance(60 * MINUTE);
  granted(await leases.acquire({ unit: "T1", agent: "ada-1" }));
});

test("three failures or expiries in an hour bring an hour's cooldown, from the third", async () => {
  const { leases, cycle, advance } = await swarm();
  await cycle("T1", "failed: the tests");
  advance(61 * MINUTE);
  await cycle("T1", "failed");
  await cycle("T1", "failed");
  granted(await leases.acquire({ unit: "T2", agent: "ada-1", ttlMs: 30 * MINUTE }));
  advance(89 * MINUTE);
  expect(await leases.acquire({ unit: "T3", agent: "ada-1" })).toMatchObject({ reason: "cooldown" });
  advance(MINUTE);
  granted(await leases.acquire({ unit: "T3", agent: "ada-1" }));
});

test("a denylisted owner can neither acquire nor renew", async () => {
  const { leases } = await swarm();
  granted(await leases.acquire({ unit: "T1", agent: "ada-1", key }));
  await leases.configure({ denylist: ["ADA"] });
  expect(await leases.renew({ unit: "T1", key })).toMatchObject({ reason: "denylisted" });
  expect(await leases.acquire({ unit: "T2", agent: "ada-1" })).toMatchObject({ reason: "denylisted" });
});

test("strangers are denied, and cannot flood the history under new names", async () => {
  const { leases } = await swarm();
  for (let name = 0; name < 30; name++) {
    expect(await leases.acquire({ unit: "T1", agent: `stranger-${name}` })).toMatchObject({ reason: "unlisted" });
  }
  expect(await eventsOf(leases)).toHaveLength(10);
});

test("a signed request is good once, unchanged, in time, and for its own store", async () => {
  const { store, sign, ada } = await swarm();
  const command = acquireCommand({ unit: "T1", agent: "ada-1", key });
  const faults = {
    unsigned: { ...command, proof: "unsigned" as const },
    "bad-signature": { ...sign(command, ada), unit: "T2" },
    unlisted: sign(command, newIdentity("eve")),
    "wrong-store": sign(command, ada, { storeId: "another" }),
    deadline: sign(command, ada, { deadline: 1 }),
  };
  for (const [reason, fault] of Object.entries(faults)) expect(await store.submit(fault)).toMatchObject({ reason });
  const good = sign(command, ada);
  expect(await store.submit(good)).toMatchObject({ outcome: "granted" });
  expect(await store.submit(good)).toMatchObject({ reason: "replayed" });
  expect(await store.submit(sign(command, ada))).toMatchObject({ outcome: "granted", lease: { token: 1 } });
});

test("only an operator may act for others, drive, or change the store, and one must remain", async () => {
  const { store, leases, sign, root, ada } = await swarm();
  const { lease } = granted(await leases.acquire({ unit: "T1", agent: "root", key }));
  const commands: Command[] = [
    acquireCommand({ unit: "T2", agent: "another", key }),
    acquireCommand({ unit: "driver:r", agent: "ada-1", key }),
    releaseCommand({ unit: "T1", key }),
    { op: "force-release", unit: "T1", leaseId: lease.leaseId, reason: "why not" },
    { op: "configure", change: { paused: true } },
  ];
  for (const command of commands)
    expect(await store.submit(sign(command, ada))).toMatchObject({ reason: "not-operator" });
  const long = acquireCommand({ unit: "ticket:r/E/T", agent: "ada-1", key, ttlMs: 2 * 86_400_000 });
  expect(await store.submit(sign(long, ada))).toMatchObject({ reason: "ttl" });
  const lockOut: Command = { op: "configure", change: { denylist: ["root"] } };
  expect(await store.submit(sign(lockOut, root))).toMatchObject({ reason: "no-operator" });
});

test("a change that was worked out from old settings is refused", async () => {
  const { leases } = await swarm();
  await expect(leases.configure({ paused: true, ifRevision: 1 })).rejects.toMatchObject({ code: "denied" });
});

test("at the merge chokepoint an owner who is not listed is on trial", () => {
  const policy = initialSettings("id");
  expect(refusalOf(policy, { owner: "new" }, { openPullRequests: 0 }, 0)).toBeUndefined();
  expect(refusalOf(policy, { owner: "new" }, { openPullRequests: 1 }, 0)?.reason).toBe("pull-request-quota");
});

test.each([
  ["docs/*", "docs/a/b", 2],
  ["docs/*", "x/docs/a", 1],
  ["a*a", "a", 1],
  ["*.b.*", "a.b.c", 2],
  ["a.c", "abc", 1],
  [`${"*a".repeat(50)}b`, "a".repeat(200), 1],
])("the pattern %s gives %s the cap %i", (pattern, unit, cap) => {
  expect(unitCapOf({ unitCap: 1, unitCaps: [{ pattern, cap: 2 }], agentCap: null }, unit)).toBe(cap);
});
