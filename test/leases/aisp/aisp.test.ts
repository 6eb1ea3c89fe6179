import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { formatClaim, parseClaim } from "../../../src/leases/stores/aisp/format.js";
import { drover } from "../../support/cli.js";
import { git, scratch, writeFiles } from "../../support/repository.js";
import { racers } from "../conformance/race.js";
import { eventsOf, granted } from "../conformance/suite.js";
import { bareRemote, client, tamper } from "../git/remote.js";

const FIXTURE = readFileSync(new URL("../../fixtures/claim-v5.1.aisp", import.meta.url), "utf8");
const NINE = Date.parse("2026-06-10T09:00:00Z");

const claim = (unit: string, agent: string, second: number) => ({
  [`claims/${unit}.${agent}.aisp`]: formatClaim({ unit, agent, claimedAt: NINE + second * 1000, ttlSeconds: 600 }),
});

async function claimsBranch() {
  const { directory, url } = bareRemote();
  const time = { now: NINE };
  const clock = { ...systemClock, now: () => time.now };
  const address = `aisp+${url}`;
  const subjects = () => git(directory, "log", "--reverse", "--format=%s", "claims").split("\n").slice(1);
  return { directory, address, time, subjects, leases: await client(address, { create: true, clock }) };
}

test("a claim reads the same however it was saved, and not at all without its times or out of place", () => {
  const read = (text: string, path = "claims/T1.ada.aisp") => parseClaim(path, text);
  expect(read(`\ufeff\r\n${FIXTURE.replaceAll("\n", "\r\n")}`)).toEqual({
    unit: "T1",
    agent: "ada",
    claimedAt: NINE,
    ttlSeconds: 7200,
  });
  for (const text of [
    "",
    FIXTURE.replace("7200", "2h"),
    FIXTURE.replace("T09", "T99"),
    FIXTURE.replace("06-10T", "06-31T"),
  ])
    expect(read(text)).toBeUndefined();
  for (const path of ["T1.ada.aisp", "claims/a/T1.ada.aisp", "claims/T.1.ada.aisp"])
    expect(read(FIXTURE, path)).toBeUndefined();
});

test("it writes what the old scripts write, and a key works on the machine that used it", async () => {
  const { directory, leases, time, subjects } = await claimsBranch();
  const { key, lease } = granted(await leases.acquire({ unit: "T1", agent: "ada" }));
  expect(`${git(directory, "show", "claims:claims/T1.ada.aisp")}\n`).toBe(FIXTURE);
  expect(granted(await leases.acquire({ unit: "T1", agent: "ada", key })).lease).toEqual(lease);
  expect(await leases.acquire({ unit: "T1", agent: "ada" })).toEqual({ outcome: "conflict", holders: [lease] });
  time.now += 60_000;
  expect(await leases.renew({ unit: "T1", key })).toMatchObject({ lease: { expiresAt: "2026-06-10T11:01:00.000Z" } });
  for (const _repeat of [1, 2]) expect(await leases.release({ unit: "T1", key })).toEqual({ outcome: "released" });
  expect(subjects()).toEqual(["claim: T1 ada", "claim: T1 ada", "release: T1 ada"]);
  expect((await eventsOf(leases)).map((event) => event.event_type)).toEqual(["acquired", "renewed", "released"]);
});

test("an old script's claim holds through its last second, and an unreadable file is reported and left", async () => {
  const { directory, leases, time, subjects } = await claimsBranch();
  tamper(directory, "claims", { ...claim("T1", "old", 0), "claims/T2.bob.aisp": "?" });
  time.now += 600_999;
  expect(await leases.acquire({ unit: "T1", agent: "ada" })).toMatchObject({ holders: [{ agent: "old" }] });
  time.now += 1;
  granted(await leases.acquire({ unit: "T1", agent: "ada" }));
  expect(await leases.acquire({ unit: "T2", agent: "bob" })).toMatchObject({ reason: "unreadable" });
  expect(await leases.expire()).toMatchObject({ expired: [{ agent: "old" }], unreadable: ["claims/T2.bob.aisp"] });
  expect(subjects().at(-1)).toBe("reap: 1 expired claim(s)");
  expect(git(directory, "ls-tree", "--name-only", "claims:claims")).toBe("T1.ada.aisp\nT2.bob.aisp");
});

test("a renewal in a claim's last second is recorded as one, and a claim after that as a new one", async () => {
  const { leases, time } = await claimsBranch();
  const { key } = granted(await leases.acquire({ unit: "T1", agent: "ada", ttlMs: 600_000 }));
  time.now += 600_999;
  expect(await leases.renew({ unit: "T1", key, ttlMs: 600_000 })).toMatchObject({ outcome: "renewed" });
  time.now += 600_001;
  granted(await leases.acquire({ unit: "T1", agent: "ada", key }));
  expect((await eventsOf(leases)).map((event) => event.event_type)).toEqual(["acquired", "renewed", "acquired"]);
});

test("what the format cannot hold is refused, and so is a branch that is not there", async () => {
  const { address, leases } = await claimsBranch();
  for (const unit of ["a.b", "a/b", "ttl≜1;", "単".repeat(100)]) {
    await expect(leases.acquire({ unit, agent: "ada" })).rejects.toMatchObject({ code: "usage" });
  }
  expect(await leases.acquire({ unit: "T1", agent: "ada", ttlMs: 60_000 })).toMatchObject({ reason: "ttl" });
  granted(await leases.acquire({ unit: '-単 "位"', agent: "ada" }));
  expect((await leases.list()).leases).toMatchObject([{ unit: '-単 "位"' }]);
  await expect((await client(`${address}#other`)).list()).rejects.toMatchObject({ code: "unavailable" });
});

test("of separate processes one wins, and its name renews and releases from anywhere", async () => {
  const { address } = await claimsBranch();
  const answers = await (await racers(address, 3))((index) => ({ unit: "T1", agent: `a${index}` }));
  expect(answers.map(({ outcome }) => outcome).sort()).toEqual(["conflict", "conflict", "granted"]);
  const winner = answers.find(({ lease }) => lease).lease.agent;
  const env = { DROVER_STORE: address, DROVER_STATE_DIR: scratch() };
  const exitOf = async (verb: string, agent: string) =>
    (await drover(["lease", verb, "T1", "--agent", agent], { env })).exitCode;
  expect([await exitOf("renew", "other"), await exitOf("renew", winner), await exitOf("release", winner)]).toEqual([
    3, 0, 0,
  ]);
  expect(await (await client(address)).list()).toEqual({ leases: [] });
});

test("the audit judges each write at its own time, along the first parents", async () => {
  const root = scratch();
  git(root, "init", "--initial-branch=claims");
  const commit = (files: Record<string, string>, ...removed: string[]) => {
    writeFiles(root, files);
    for (const name of removed) git(root, "rm", `claims/${name}.aisp`);
    git(root, "add", "--all");
    git(root, "commit", "--message", ":100644 not a change");
    return git(root, "rev-parse", "HEAD");
  };
  commit({ ...claim("A", "ada", 0), "README.md": "Claims" });
  const atLastSecond = commit(claim("A", "bob", 600));
  commit(claim("A", "bob", 601));
  commit(claim("A", "abe", 602), "A.bob");
  commit({ "claims/B.ada.aisp": "no times", "stray.aisp": FIXTURE });
  git(root, "switch", "--create", "side");
  commit(claim("C", "ada", 603));
  commit(claim("A", "cy", 604), "C.ada");
  git(root, "switch", "claims");
  git(root, "merge", "--no-ff", "side", "--message", "Merge");
  const merge = git(root, "rev-parse", "HEAD");

  const env = { DROVER_STORE: `aisp+file://${root}`, DROVER_STATE_DIR: scratch() };
  const { stdout, exitCode } = await drover(["lease", "audit", "--json"], { env });
  expect({ exitCode, ...JSON.parse(stdout) }).toEqual({
    ...{ exitCode: 1, claims: 5, releases: 1, unreadable: 2, peakLive: 2 },
    overlaps: [
      { unit: "A", agent: "bob", rivals: ["ada"], commit: atLastSecond },
      { unit: "A", agent: "cy", rivals: ["abe"], commit: merge },
    ],
  });
  expect((await drover(["lease", "audit", "--unit-cap", "2"], { env })).exitCode).toBe(0);
});
