import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SKIPPABLE } from "../../../src/doctor/check.js";
import { auditabilityOf } from "../../../src/leases/evidence/auditability.js";
import { nextPacks } from "../../../src/leases/evidence/pack.js";
import { verifyEvidence } from "../../../src/leases/evidence/verify.js";
import type { Auditability } from "../../../src/leases/store.js";
import { memoryLeases } from "../../support/memory-leases.js";
import { createProject, jsonLines, type Project } from "../../support/project.js";
import { git, scratch } from "../../support/repository.js";
import { spawnService } from "../../support/service.js";
import { granted, skewedClock } from "../conformance/suite.js";
import { bareRemote, client } from "../git/remote.js";

const has = (text: string) => expect.stringContaining(text);

test("evidence is off, on time or behind, by the oldest event that is not on the branch", async () => {
  const { clock, advance } = skewedClock();
  const leases = memoryLeases(clock);
  let last: string | undefined;
  const state = async (isOn: boolean, served?: Auditability, lastManifest = async () => last) =>
    (await auditabilityOf(leases, { isOn, served, lastManifest }, clock.now())).state;
  const both = async () => [await state(false), await state(true)];

  granted(await leases.acquire({ unit: "T1", agent: "ada" }));
  advance(14 * 60_000);
  expect(await both()).toEqual(["off", "ok"]);
  advance(2 * 60_000);
  expect(await both()).toEqual(["off", "degraded"]);
  for await (const pack of nextPacks(leases, undefined)) last = pack.manifest;
  advance(86_400_000);
  expect(await both()).toEqual(["ok", "ok"]);

  const idle = { state: "off", why: "" } as const;
  expect([await state(false, idle), await state(true, idle)]).toEqual(["off", "ok"]);
  expect(await state(true, { state: "degraded", why: "" })).toBe("degraded");
  const unreachable = () => Promise.reject(new Error("No route."));
  expect([await state(false, undefined, unreachable), await state(true, undefined, unreachable)]).toEqual([
    "off",
    "degraded",
  ]);

  granted(await leases.acquire({ unit: "T2", agent: "ada" }));
  advance(3_600_000);
  expect(await both()).toEqual(["degraded", "degraded"]);
});

async function doctorOf(project: Project) {
  const { checks } = await project.json("doctor", "--skip", ...SKIPPABLE.filter((name) => name !== "evidence"));
  return checks.find(({ name }) => name === "evidence");
}

async function verified(remote: string, branch = "drover/evidence") {
  const folder = scratch();
  git(folder, "clone", "--branch", branch, remote, ".");
  return verifyEvidence(folder);
}

test("doctor and stats say that a database's export is off, then behind; a drive catches up", async () => {
  const store = `sqlite:${join(scratch(), "leases.db")}`;
  const project = createProject({ config: { leases: store } });
  expect(await doctorOf(project)).toMatchObject({ state: "warning", fix: has("evidence: git") });
  const { clock, advance } = skewedClock();
  advance(-3_600_000);
  const leases = await client(store, { create: true, clock });
  granted(await leases.acquire({ unit: "T1", agent: "ada" }));
  expect((await project.run("lease", "stats")).stdout).toMatch(/Auditability is off.*\n +Set "evidence: git"/);

  project.configure({ evidence: "git" });
  expect(await doctorOf(project)).toMatchObject({ state: "warning", detail: has("behind"), fix: has("--commit") });
  await project.signoff();
  await project.drive("--no-deliver", "--once");
  const { auditability, events } = await project.json("lease", "stats");
  expect(auditability).toEqual({ state: "ok", why: "Every event is on the evidence branch." });
  expect(events).toMatchObject({ acquired: 2, released: 1 });
  expect(await verified(project.remote)).toMatchObject({ ok: true, events: 3 });
});

test("a drive goes on while its export fails, and says so once", async () => {
  const archive = bareRemote();
  const project = createProject({ config: { leases: "sqlite:leases.db", evidence: `${archive.address}#kept` } });
  await project.signoff();
  const away = join(scratch(), "away");
  renameSync(archive.directory, away);
  const { exitCode, stdout, stderr } = await project.run("drive", "--no-deliver", "--once");
  expect([exitCode, `${stdout}${stderr}`.match(/evidence is behind/g)?.length]).toEqual([0, 1]);
  renameSync(away, archive.directory);
  await project.json("lease", "export", "--commit");
  expect(await verified(archive.directory, "kept")).toMatchObject({ ok: true, events: 2 });
});

test("a service exports where drover.yaml says, and warns if it exports nothing", async () => {
  const project = createProject({ config: { evidence: "git" } });
  async function warningsOf(...more: string[]) {
    const store = ["--store", `sqlite:${join(scratch(), "leases.db")}`];
    const service = await spawnService(["-C", project.directory, ...store, ...more], project.env);
    onTestFinished(async () => void (await service.stop("SIGKILL")));
    granted(await (await client(service.url)).acquire({ unit: "T1", agent: "ada" }));
    return jsonLines((await service.stop()).stderr).flatMap(({ level, msg }) => (level >= 40 ? msg : []));
  }
  expect(await Promise.all([warningsOf(), warningsOf("--evidence", "none")])).toEqual([
    [],
    [has("Auditability is off")],
  ]);
  expect(await verified(project.remote)).toMatchObject({ ok: true, events: 1 });
});
