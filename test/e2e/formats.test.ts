import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { LocalHost } from "../../src/adapters/host/local-host.js";
import { systemClock } from "../../src/clock.js";
import { entrySchema } from "../../src/epic/model/events.js";
import { statusOf } from "../../src/epic/views/status.js";
import { remoteAt } from "../../src/git/checkout.js";
import { openJournal } from "../../src/journal/journal.js";
import { enrolKeys, publishKey } from "../../src/leases/enrolment.js";
import { readIdentity } from "../../src/leases/index.js";
import { withDefaults } from "../../src/leases/open-options.js";
import { rootOf } from "../../src/leases/stores/git/store.js";
import { sequenceRequests } from "../../src/leases/stores/log/sequence.js";
import { janitor } from "../../src/project/janitor.js";
import { openContext } from "../../src/project/open.js";
import { showsCanon, withoutCanon } from "../../src/trackers/hosted/canon.js";
import type { Issue } from "../../src/trackers/hosted/contract.js";
import { isPosted, keyOf, stampOf } from "../../src/trackers/hosted/stamp.js";
import { client } from "../leases/git/remote.js";
import { createProject } from "../support/project.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const pathOf = (name: string) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
const fixture = (name: string) => readFileSync(pathOf(name), "utf8");
const eventsIn = (text: string) => [...text.matchAll(/^(\{"type":.*\}),?$/gm)].map(([, json = ""]) => JSON.parse(json));
const clockAt = (time: string) => ({ ...systemClock, now: () => Date.parse(time) });

const JOURNALS = ["journals-v1", "journals-v2"].flatMap((folder) =>
  readdirSync(pathOf(folder)).flatMap((name) => /^(.+)\.fast-export$/.exec(`${folder}/${name}`)?.[1] ?? []),
);

afterEach(() => void vi.unstubAllEnvs());

function load(remote: string, name: string) {
  execFileSync("git", ["-C", remote, "fast-import", "--quiet"], { input: fixture(name) });
}

async function contextWith(name: string) {
  const project = createProject();
  load(project.remote, name);
  vi.stubEnv("DROVER_STATE_DIR", project.state);
  const context = await openContext(project.directory);
  onTestFinished(() => context.close());
  return context;
}

test("a journal of format 1 is read whole, and an entry of a later format is refused", async () => {
  const project = createProject();
  load(project.remote, "journal-v1.fast-export");

  const written = eventsIn(fixture("journal-v1.fast-export"));
  expect(new Set(written.map(({ type }) => type)).size).toBe(42);
  expect(await project.events()).toMatchObject(written);
  expect(await project.status()).toMatchObject({
    state: "merged",
    tickets: [
      { id: "T1", title: "Écrire #1 for @ada, see https://example.com", state: "merged" },
      { id: "T2", state: "cancelled", attempts: 1 },
      { id: "T3", state: "cancelled" },
      { id: "drift-5d0239b", corrective: true },
    ],
    register: [
      { ticket: "T1", verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_REFRESH"], ruling: "approve" },
      { ticket: null, verdict: "MATERIAL_DRIFT" },
    ],
    canon: [{ id: "D1", text: "Use green.", baseline: true }],
    usage: { runs: 22, tokens: 120, usd: 0.25 },
  });

  const journal = "refs/heads/drover/journal/E1";
  const later = project.git("commit-tree", `${journal}^{tree}`, "-p", journal, "-m", "later", "-m", '{"version":3}');
  project.git("update-ref", journal, later);
  expect(await project.run("status", "E1")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Upgrade") });
});

test("a manifest of format 1, from before a reboot, is read whole as a dead run's", () => {
  const home = scratch();
  const manifest = fixture("manifest-v1.json");
  writeFiles(home, { "runs/b709e730c7dd/manifest.json": manifest });
  expect(new LocalHost(home).manifests()).toMatchObject([{ ...JSON.parse(manifest), dead: true }]);
});

test.each(JOURNALS)("the journal %s is read whole, and means what it meant when it was written", async (name) => {
  const { ports, policy } = await contextWith(`${name}.fast-export`);
  const tips = await ports.remote.tips();
  const entries = await ports.remote.entries("E1", tips.get("drover/journal/E1") ?? "", null);
  expect(entries?.flatMap(({ events }) => events)).toEqual(eventsIn(fixture(`${name}.fast-export`)));
  const { epic } = await openJournal(ports, "E1", tips);
  expect(statusOf(epic, policy)).toMatchObject(JSON.parse(fixture(`${name}.status.json`)));
});

test("every type of event is in a fixture", () => {
  const files = ["journal-v1", ...JOURNALS];
  const kept = new Set(files.flatMap((name) => eventsIn(fixture(`${name}.fast-export`))).map(({ type }) => type));
  const types = entrySchema.shape.events.element.options.map(({ shape }) => shape.type.value);
  expect([...kept].sort()).toEqual(types.sort());
});

test("a heartbeat of format 1 tells the janitor when the last drive ran", async () => {
  const context = await contextWith("heartbeat-v1.fast-export");
  context.ports.clock = clockAt("2026-12-29T00:00:00Z");
  expect(await janitor(context)).toMatchObject({
    findings: [{ kind: "heartbeat", since: "2026-12-26T08:04:25.679Z" }],
    failures: [],
  });
});

/** The log and the fork as they were a minute after the volunteer asked. */
async function volunteerAsked() {
  const directory = scratch();
  for (const [remote, name] of Object.entries({ "log.git": "log", "fork.git": "mailbox" })) {
    git(directory, "init", "--bare", remote);
    load(join(directory, remote), `volunteer-v1/${name}.fast-export`);
  }
  const options = { directory, stateDirectory: scratch(), clock: clockAt("2026-12-26T08:05:43Z") };
  const as = async (agent: string) => ({
    ...options,
    identity: await readIdentity(pathOf(`volunteer-v1/identity-${agent}.json`)),
  });
  return { log: join(directory, "log.git"), options, as };
}

test("identity files of format 1 still sign, and the request in a mailbox of format 1 is granted", async () => {
  const { log, as } = await volunteerAsked();
  const ada = await as("ada-1");
  expect(ada.identity).toMatchObject({ agent: "ada-1", publicKey: "5VEqor9uqHqulw_lj1YwOwKYZlZOTPU1QXiaW_YBo9A" });
  expect(await sequenceRequests(`log+${log}`, await as("root"))).toEqual({
    decided: [{ agent: "ada-1", op: "acquire", unit: "T1", outcome: "granted" }],
    skipped: [],
  });
  const request = { unit: "T1", agent: "ada-1", key: "a-key-of-my-own-making" };
  expect(await (await client(`log+${log}`, ada)).acquire(request)).toMatchObject({ outcome: "granted" });
});

test("a key that a fork offers in format 1 is listed, and a later one does not replace it", async () => {
  const { log, options, as } = await volunteerAsked();
  const fork = join(options.directory, "fork.git");
  load(fork, "volunteer-v1/key.fast-export");
  const [root, { identity }] = await Promise.all([as("root"), as("ada-1")]);
  const leases = await client(`log+${log}`, root);
  const member = { agent: "ada-1", owner: "ada", tier: "trial", status: "active" } as const;
  const keyless = await leases.configure({ member }, "as swarm init lists one");
  expect(await enrolKeys(leases, keyless, options.directory)).toEqual([expect.stringContaining("ada-1 has joined")]);

  await publishKey(fork, keyless.storeId, { ...root.identity, agent: "ada-1" }, Date.now());
  expect(await enrolKeys(leases, await leases.settings(), options.directory)).toEqual([]);
  expect((await leases.settings()).roster?.members).toContainEqual({ ...member, publicKey: identity.publicKey });
});

test("a notary file of format 1 accepts its log, and shows that an entry was dropped", async () => {
  const { log, options } = await volunteerAsked();
  const list = async () => {
    const own = await withDefaults({ ...options, stateDirectory: scratch() });
    const root = rootOf({ remote: remoteAt(log), branch: "drover/log" }, own);
    writeFiles(root, { "seen.json": fixture("volunteer-v1/seen.json") });
    return (await client(`log+${log}`, { ...options, stateDirectory: own.stateDirectory })).list();
  };
  expect(await list()).toMatchObject({ leases: [] });
  git(log, "branch", "--force", "drover/log", "drover/log~");
  await expect(list()).rejects.toThrow("entry 2 (commit a26a114bafda4f1f6aa99a8a2cc61236280640c9) has been dropped");
});

test("stamps of format 1 still name a comment, a ticket and the canon, so none is written twice", () => {
  const { comment, ticket, epic } = JSON.parse(fixture("tracker-stamps-v1.json"));
  const posted = { body: comment, trusted: true };
  const note = { key: "blocked/Tâche 1", body: "T1 is blocked: ask @ada about #1." };
  expect(stampOf(posted)).toEqual({ key: note.key, digest: "31806a84" });
  expect(isPosted({ comments: [posted] } as Issue, note)).toBe(true);
  expect(keyOf({ description: ticket })).toBe("drift-5d0239b");
  expect(showsCanon(epic, "- D1: Use green.")).toBe(true);
  expect(withoutCanon(epic)).toBe("One text file for each ticket.");
});
