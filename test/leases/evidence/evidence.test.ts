import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { remoteAt } from "../../../src/git/checkout.js";
import { commitEvidence } from "../../../src/leases/evidence/commit.js";
import { writePacks } from "../../../src/leases/evidence/folder.js";
import type { EventSource } from "../../../src/leases/evidence/pack.js";
import { scheduleEvidence } from "../../../src/leases/evidence/schedule.js";
import { verifyEvidence } from "../../../src/leases/evidence/verify.js";
import type { LeaseEvent, Leases } from "../../../src/leases/index.js";
import { drover } from "../../support/cli.js";
import { memoryLeases } from "../../support/memory-leases.js";
import { git, scratch } from "../../support/repository.js";
import { eventsOf, granted, skewedClock } from "../conformance/suite.js";
import { bareRemote, client } from "../git/remote.js";

const FIXTURE = fileURLToPath(new URL("../../fixtures/evidence-v1", import.meta.url));

async function cycle(leases: Leases, unit: string) {
  const { key } = granted(await leases.acquire({ unit, agent: "ada" }));
  await leases.release({ unit, key });
}

const faultsIn = async (folder: string) => (await verifyEvidence(folder)).faults.map(({ why }) => why);

function checkout(directory: string) {
  const folder = scratch();
  git(folder, "clone", "--config", "core.autocrlf=true", "--branch", "drover/evidence", directory, ".");
  return folder;
}

test("packs of version 1 still verify", async () => {
  expect(await verifyEvidence(FIXTURE)).toMatchObject({ ok: true, packs: 3, events: 7 });
});

const edit = (path: string, from: string | RegExp, to: string) =>
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));

test.each<[string, (folder: string) => void]>([
  ["does not match its manifest's digest", (folder) => edit(`${folder}/000001/events.jsonl`, "ada", "eve")],
  ["its manifest says", (folder) => edit(`${folder}/000001/events.jsonl`, /.*\n/, "")],
  ["does not chain", (folder) => edit(`${folder}/000001/manifest.json`, '"unitCap": 1', '"unitCap": 9')],
  ["000002 is missing", (folder) => rmSync(`${folder}/000002`, { recursive: true })],
  ["000001 is missing", (folder) => rmSync(`${folder}/000001`, { recursive: true })],
  ["that of pack 000003", (folder) => cpSync(`${folder}/000003`, `${folder}/000004`, { recursive: true })],
  ["ENOENT", (folder) => rmSync(`${folder}/000003/manifest.json`)],
  ["only version 1", (folder) => edit(`${folder}/000003/manifest.json`, '"schema_version": 1', '"schema_version": 2')],
])("a damaged chain is caught: %s", async (why, damage) => {
  const folder = scratch();
  cpSync(FIXTURE, folder, { recursive: true });
  damage(folder);
  expect(await faultsIn(folder)).toEqual([expect.stringContaining(why)]);
});

test.each<[string, (events: LeaseEvent[]) => LeaseEvent[]]>([
  ["T was granted beyond its cap of 1", ([first, , second]) => [first, { ...second, agent_id: "bob" }]],
  ["ada was granted beyond its cap of 1", ([first, , second]) => [first, { ...second, work_unit_id: "U" }]],
  ["is not above the earlier 1", ([first, end, second]) => [first, end, { ...second, token: 1 }]],
  ["is repeated", ([first, end]) => [first, end, end]],
  ["released without being held", ([, end]) => [end]],
  ["expired while it was live", ([first, end]) => [first, { ...end, event_type: "expired" }]],
  [
    "renewed after it ran out",
    ([first, end]) => [first, { ...end, event_type: "renewed", occurred_at: "2999-01-01T00:00:00.000Z" }],
  ],
])("a well-sealed pack from a faulty store is caught: %s", async (why, spoil) => {
  const leases = memoryLeases(systemClock, { agentCap: 1 });
  for (const _turn of [1, 2]) await cycle(leases, "T");
  const events = spoil(await eventsOf(leases));
  const folder = scratch();
  async function* history() {
    yield { events, cursor: "1" };
  }
  await writePacks({ settings: leases.settings, history }, folder, {});
  expect(await faultsIn(folder)).toEqual([expect.stringContaining(why)]);
});

test("events are judged by the caps of their time, and a range in time is a chain of its own", async () => {
  const { clock, advance } = skewedClock();
  const leases = memoryLeases(clock, { unitCap: 2 });
  const { key } = granted(await leases.acquire({ unit: "T", agent: "ada" }));
  granted(await leases.acquire({ unit: "T", agent: "bob" }));
  const middle = new Date(clock.now() + 30_000);
  advance(60_000);
  await leases.configure({ unitCap: 1 });
  await leases.release({ unit: "T", key });
  for (const [range, events] of [
    [{}, 4],
    [{ until: middle }, 2],
    [{ since: middle }, 2],
  ] as const) {
    const folder = scratch();
    await writePacks(leases, folder, range);
    expect(await verifyEvidence(folder)).toMatchObject({ faults: [], events });
    await expect(writePacks(leases, folder, { since: middle })).rejects.toMatchObject({ code: "usage" });
    await expect(writePacks(memoryLeases(clock, {}, "another"), folder, {})).rejects.toThrow("another store");
  }
});

test("a backlog is cut into packs", async () => {
  const leases = await client(`sqlite:${join(scratch(), "leases.db")}`, { create: true });
  for (let batch = 0; batch < 70; batch++) {
    await Promise.all(
      Array.from({ length: 320 }, (_, index) => leases.acquire({ unit: `${batch}-${index}`, agent: "a" })),
    );
  }
  const folder = scratch();
  await writePacks(leases, folder, {});
  expect(await verifyEvidence(folder)).toMatchObject({ ok: true, packs: 2, events: 22_400 });
});

test("commits leave no gap or repeat after a lost reply, an outage and a race, and keep stores apart", async () => {
  const { directory, url } = bareRemote();
  const leases = memoryLeases(systemClock);
  const commit = (source = leases) => commitEvidence(source, { remote: remoteAt(url), stateDirectory: scratch() });
  const hook = join(directory, "hooks", "reference-transaction");
  writeFileSync(hook, '#!/bin/sh\nif [ "$1" = committed ]; then rm "$0"; kill -9 $PPID; fi\n', { mode: 0o755 });
  await cycle(leases, "A");
  await commit();
  expect(readdirSync(join(directory, "hooks"))).not.toContain("reference-transaction");

  await cycle(leases, "B");
  const away = join(scratch(), "away");
  renameSync(directory, away);
  await expect(commit()).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("Cannot commit evidence"),
  });
  renameSync(away, directory);
  expect((await Promise.all([commit(), commit()])).flatMap(({ packs }) => packs)).toEqual(["memory/000002"]);
  expect(await commit()).toEqual({ packs: [], events: 0 });

  await commit(memoryLeases(systemClock, {}, "../next"));
  expect(await verifyEvidence(checkout(directory))).toMatchObject({
    faults: [],
    packs: 3,
    events: 4,
    heads: { length: 2 },
  });
});

test("of two exporters that make the same pack in the same second, only one reports it", async () => {
  const leases = memoryLeases(systemClock);
  await cycle(leases, "A");
  const remote = remoteAt(bareRemote().url);
  const clock = { ...systemClock, now: () => 1_800_000_000_000 };
  const commit = (source: EventSource) => commitEvidence(source, { remote, clock, stateDirectory: scratch() });
  const rivals: string[][] = [];
  // The rival pushes after this exporter has read the branch, and before it pushes.
  const overtaken = await commit({
    settings: () => leases.settings(),
    async *history(query) {
      if (rivals.length === 0) rivals.push((await commit(leases)).packs);
      yield* leases.history(query);
    },
  });
  expect(rivals).toEqual([["memory/000001"]]);
  expect(overtaken).toEqual({ packs: [], events: 0 });
});

test("the commands export a git store as lines, as packs and to the repository's remote", async () => {
  const { directory, address } = bareRemote();
  await cycle(await client(address, { create: { shards: 2 } }), "A");
  const cwd = scratch();
  git(cwd, "clone", directory, ".");
  const env = { DROVER_STATE_DIR: scratch() };
  const lease = (...args: string[]) => drover(["lease", ...args], { cwd, env });
  const [lines, none, vague] = await Promise.all([
    lease("export", "--since", "1h"),
    lease("export", "--until", "2020-01-01"),
    lease("export", "--since", "2026-06-10T09:00"),
  ]);
  expect(lines.stdout.split("\n").map((line) => JSON.parse(line).event_type)).toEqual(["acquired", "released"]);
  expect([none.stdout, none.exitCode, vague.exitCode]).toEqual(["", 0, 2]);

  const kept = JSON.parse((await lease("export", "--pack", "packs", "--commit", "--json")).stdout);
  expect(kept).toMatchObject({ written: { events: 2 }, committed: { events: 2 } });
  expect((await lease("verify", checkout(directory))).stdout).toContain("Sound: 2 events in 1 packs.");
  edit(join(cwd, "packs/000001/events.jsonl"), "ada", "eve");
  expect([(await lease("verify", "packs")).exitCode, (await lease("verify", scratch())).exitCode]).toEqual([1, 2]);
});

test("an export that hangs makes auditability degraded until it ends", async () => {
  const { clock, advance } = skewedClock();
  let finish = (_worked: boolean) => {};
  const commit = vi
    .fn(async () => true)
    .mockReturnValueOnce(
      new Promise((resolve) => {
        finish = resolve;
      }),
    );
  const schedule = scheduleEvidence(commit, 600_000, clock);
  expect(schedule.auditability().state).toBe("ok");
  advance(3_600_000);
  expect(schedule.auditability()).toEqual({ state: "degraded", why: expect.stringContaining("1h behind") });
  finish(true);
  await schedule.stop();
  expect(schedule.auditability().state).toBe("ok");
});
