import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { newIdentity } from "../../../src/leases/identity.js";
import { leasesOn } from "../../../src/leases/leases.js";
import { openStoreAt } from "../../../src/leases/open.js";
import { replayLog } from "../../../src/leases/stores/log/replay.js";
import { sequenceRequests } from "../../../src/leases/stores/log/sequence.js";
import { scratch } from "../../support/repository.js";
import { eventsOf, granted, skewedClock } from "../conformance/suite.js";
import { bareRemote, client } from "../git/remote.js";
import { unrecorded } from "./checker.js";
import { FLEET_SETTINGS, startFleet, unknownIfUnavailable } from "./fleet.js";
import { History } from "./history.js";

const BY_CLIENTS = { hasOwnClock: false };

async function gitStore(shards: number) {
  const remote = bareRemote();
  return { ...remote, witness: await client(remote.address, { create: { ...FLEET_SETTINGS, shards } }) };
}

const clientsOf = (address: string) => Promise.all([0, 1, 2].map(() => client(address)));

/**
 * For about one push in four: keeps its objects, cuts the client off with no answer, and makes the same
 * compare-and-swap a moment later, as a server does that was slow.
 */
const LATE_PUSH_HOOK = `#!/bin/sh
swaps=$(awk '{ print "update", $3, $2, $1 }')
echo "$swaps" | head -n 1 | grep -q '^update [^ ]* [0-3]' || exit 0
cp -R "$GIT_QUARANTINE_PATH"/?? objects/
unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
(sleep 0.15; if echo "$swaps" | git update-ref --stdin; then echo landed; else echo lost; fi >> late.log) >/dev/null 2>&1 &
kill -9 $PPID
`;

/** Makes pushes late until some have landed and some have lost, and the fleet has had this many grants. */
async function withLatePushes(directory: string, fleet: ReturnType<typeof startFleet>, grants: number) {
  const [hook, log] = [join(directory, "hooks", "pre-receive"), join(directory, "late.log")];
  writeFileSync(log, "");
  writeFileSync(`${hook}.off`, LATE_PUSH_HOOK, { mode: 0o755 });
  renameSync(`${hook}.off`, hook);
  const count = (word: string) => readFileSync(log, "utf8").split(word).length - 1;
  await fleet.afterGrants(grants);
  await fleet.until(() => count("landed") >= 2 && count("lost") >= 1);
  renameSync(hook, `${hook}.off`);
  await fleet.afterGrants(2);
}

test.each([1, 8])("on %i branches, the promises hold when pushes land after their clients gave up", async (shards) => {
  const { directory, address, witness } = await gitStore(shards);
  const clients = await clientsOf(address);
  // Two callers share a client, and so its pushes.
  const fleet = startFleet([...clients, clients[0]], { ...BY_CLIENTS, longestPauseMs: 400 });
  await withLatePushes(directory, fleet, 10);
  await fleet.expectPromisesKept(witness);
});

test("they hold on a signed log, for its writers and for a volunteer who asks through a fork", async () => {
  const { directory, url } = bareRemote();
  const [address, root, ada, stateDirectory] = [`log+${url}`, newIdentity("root"), newIdentity("ada"), scratch()];
  const witness = await client(address, { create: FLEET_SETTINGS, identity: root, stateDirectory });
  const member = { agent: "ada", owner: "ada", publicKey: ada.publicKey, tier: "trusted", status: "active" } as const;
  const owner = { name: "ada", fork: bareRemote().url, quota: { failuresPerHour: null } };
  await witness.configure({ member, owner }, "joined");
  const eager = { ...systemClock, sleep: (ms: number) => systemClock.sleep(ms / 5) };
  const volunteer = await client(address, { identity: ada, clock: eager });
  const clients = [volunteer, ...(await Promise.all([0, 1].map(() => client(address, { identity: root }))))];
  const fleet = startFleet(clients, {
    ...BY_CLIENTS,
    units: 2,
    shortTtlMs: 3000,
    longestPauseMs: 400,
    signers: ["ada"],
  });

  let [decided, isOver] = [0, false];
  const sequencing = (async () => {
    while (!isOver) {
      const pass = await sequenceRequests(address, { identity: root, stateDirectory }).catch(unknownIfUnavailable);
      decided += pass?.decided.length ?? 0;
      await systemClock.sleep(100);
    }
  })();
  try {
    await withLatePushes(directory, fleet, 3);
    await fleet.until(() => decided >= 2);
    await fleet.expectPromisesKept(witness);
  } finally {
    isOver = true;
    await sequencing;
  }
  expect(await replayLog(address, { stateDirectory })).toMatchObject({ valid: true });
}, 300_000);

test("a claims branch gives each unit to one agent at a time, while pushes land late and claims run out", async () => {
  const { directory, url } = bareRemote();
  const { clock, advance } = skewedClock();
  const witness = await client(`aisp+${url}`, { create: true, clock });
  const clients = await Promise.all([0, 1, 2].map(() => client(`aisp+${url}`, { clock })));
  // Its times are whole seconds, and a claim is live through its last one.
  const terms = { unitCap: () => 1, agentCap: Infinity, hasKeys: false, hasOwnClock: false, skewMs: 1000 };
  const fleet = startFleet(clients, { ...terms, clock, units: 2, shortTtlMs: 600_000, longestPauseMs: 400 });
  await withLatePushes(directory, fleet, 4);
  advance(602_000);
  await fleet.afterGrants(3);
  expect(await fleet.verdict(witness)).toEqual([]);
});

test("a claim that is made again after it ended needs an event of its own, and one send makes no two", async () => {
  const { clock, advance } = skewedClock();
  const leases = await client(`aisp+${bareRemote().url}`, { create: true, clock });
  const history = new History(clock);
  const claim = { op: "acquire", unit: "U0", agent: "ada", key: "the-key-of-the-claim", ttlMs: 600_000 } as const;
  await history.send(leases, claim);
  advance(602_000);
  const { leaseId } = granted(await history.send(leases, claim)).lease;
  await leases.forceRelease({ unit: "U0", leaseId, reason: "it is in the way" });
  await history.send(leases, claim);

  const events = await eventsOf(leases);
  const faults = (recorded: typeof events) => unrecorded(history.calls, recorded, { hasKeys: false });
  expect(faults(events)).toEqual([]);
  expect(faults(events.slice(1))).toEqual(["the grant of U0 with token 0 has 0 events"]);
  expect(faults([...events, events[0]])).toContain("the grant of U0 with token 0 has 4 events");
});

test("one acquire makes two claims if the first runs out before its answer comes", async () => {
  const { clock, advance } = skewedClock();
  const address = `aisp+${bareRemote().url}`;
  const witness = await client(address, { create: true, clock });
  const store = await openStoreAt(address, { clock, stateDirectory: scratch() });
  const delays = [602_000];
  const submit: typeof store.submit = (command, key) =>
    store.submit(command, key).finally(() => advance(delays.shift() ?? 0));
  const history = new History(clock);
  const claim = { op: "acquire", unit: "U0", agent: "ada", key: "the-key-of-the-claim", ttlMs: 600_000 } as const;
  granted(await history.send(leasesOn({ ...store, submit }, clock), claim));

  const events = await eventsOf(witness);
  expect(events.map(({ event_type }) => event_type)).toEqual(["acquired", "acquired"]);
  expect(unrecorded(history.calls, events, { hasKeys: false })).toEqual([]);
});

test("with skewed clocks, tokens rise and a lease ends early by no more than the skew", async () => {
  const { address, witness } = await gitStore(4);
  const clients = [-500, 0, 500].map((offsetMs) => {
    const { clock, advance } = skewedClock();
    advance(offsetMs);
    return client(address, { clock });
  });
  const fleet = startFleet(await Promise.all(clients), { ...BY_CLIENTS, skewMs: 500, shortTtlMs: 2000 });
  await fleet.afterGrants(30);
  await fleet.expectPromisesKept(witness);
  expect((await witness.stats()).events.acquired).toBeGreaterThanOrEqual(30);
});

test("the promises hold while the store is resharded under load", async () => {
  const { address, witness } = await gitStore(1);
  const fleet = startFleet(await clientsOf(address), BY_CLIENTS);
  for (const shards of [8, 3]) {
    await fleet.afterGrants(10);
    expect(await witness.configure({ shards })).toMatchObject({ shards });
  }
  await fleet.afterGrants(10);
  await fleet.expectPromisesKept(witness);
});

/** Stands in for writers who always get there first: a push to several branches loses until they are asked to wait. */
const BUSY_WRITERS_HOOK = `#!/bin/sh
[ "$(wc -l)" = 1 ] || git show drover/claims:head.json | grep -q quietUntil
`;

test.each([1, 2])("a reshard from %i that loses to busy writers asks them to wait, and lands", async (shards) => {
  const { directory, witness } = await gitStore(shards);
  writeFileSync(join(directory, "hooks", "pre-receive"), BUSY_WRITERS_HOOK, { mode: 0o755 });
  expect(await witness.configure({ shards: 4 })).toMatchObject({ shards: 4 });
});
