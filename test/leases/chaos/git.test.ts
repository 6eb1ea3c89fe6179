import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { skewedClock } from "../conformance/suite.js";
import { bareRemote, client } from "../git/remote.js";
import { FLEET_SETTINGS, startFleet } from "./fleet.js";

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

test("the promises hold when pushes land after their clients have given up", async () => {
  const { directory, address, witness } = await gitStore(8);
  const [hook, log] = [join(directory, "hooks", "pre-receive"), join(directory, "late.log")];
  writeFileSync(log, "");
  writeFileSync(hook, LATE_PUSH_HOOK, { mode: 0o755 });
  const count = (word: string) => readFileSync(log, "utf8").split(word).length - 1;
  const fleet = startFleet(await clientsOf(address), { longestPauseMs: 400 });
  await fleet.afterGrants(15);
  await fleet.until(() => count("landed") >= 2 && count("lost") >= 2);
  renameSync(hook, `${hook}.off`);
  await fleet.afterGrants(5);
  await fleet.expectPromisesKept(witness);
});

test("with skewed clocks, tokens rise and a lease ends early by no more than the skew", async () => {
  const { address, witness } = await gitStore(4);
  const clients = [-500, 0, 500].map((offsetMs) => {
    const { clock, advance } = skewedClock();
    advance(offsetMs);
    return client(address, { clock });
  });
  const fleet = startFleet(await Promise.all(clients), { skewMs: 1000 });
  await fleet.afterGrants(30);
  await fleet.expectPromisesKept(witness);
  expect((await witness.stats()).events.acquired).toBeGreaterThanOrEqual(30);
});

test("the promises hold while the store is resharded under load", async () => {
  const { address, witness } = await gitStore(1);
  const fleet = startFleet(await clientsOf(address));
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
