import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identify } from "../../src/workers/process-identity.js";
import { createProject, jsonLines, until } from "../support/project.js";
import { git } from "../support/repository.js";

const notify = { command: ["sh", "-c", "cat >>../notified"] };

test("before the first drive it reports the missing heartbeat, and makes no store", async () => {
  const project = createProject({ config: { notify } });
  expect(await project.run("janitor")).toMatchObject({ exitCode: 0, stdout: "Nothing needs you." });
  expect(existsSync(join(project.root, "notified"))).toBe(false);

  await project.signoff();
  const refs = project.git("for-each-ref");
  const { findings, digest } = await project.json("janitor");
  expect(findings).toMatchObject([{ kind: "heartbeat", command: "drover drive" }]);
  expect(jsonLines(readFileSync(join(project.root, "notified")))).toMatchObject([{ kind: "digest", why: digest }]);
  expect(project.git("for-each-ref")).toBe(refs);

  project.configure({ notify: { command: ["false"] } });
  project.git("update-ref", "-d", "refs/heads/drover/journal/E1");
  const { exitCode, stdout, stderr } = await project.run("janitor");
  expect(exitCode).toBe(1);
  expect(stdout).toContain("rewritten or deleted");
  expect(stderr).toContain("Could not send the digest");
});

test("it clears away an epic only once a person has merged it, and never work that is nowhere else", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { blockedBy: ["T1"] }, T3: { blockedBy: ["T2"] } },
    script: { "T3 review": "stop_at review" },
  });
  await project.signoff();
  const driving = project.drive();
  await project.agent.reached("review");
  expect(await project.json("janitor")).toMatchObject({ findings: [], failures: [] });
  await project.json("cancel", "E1", "T3");
  project.agent.release("review");
  await driving;
  const outputs = (await project.events()).flatMap(({ type, output }) => (type === "step-started" && output) || []);
  utimesSync(outputs[0], 0, 0);
  await project.json("lease", "acquire", "by-hand", "--agent", "ada", "--ttl", "1s");
  await until(async () => (await project.json("lease", "list")).leases.length === 0);

  const waiting = await project.json("janitor");
  expect(waiting.digest).toMatch(/^E1 \(for \w+\): ready for the final merge/);
  expect(waiting.repairs).toMatchObject({ expiredLeases: 1, removedBranches: [], removedLogs: 0 });
  expect(project.git("grep", "--count", "by-hand", "drover/evidence")).toContain("events.jsonl");

  project.push("ticket/E1/T2", { "late.txt": "After the merge.\n" });
  project.git("update-ref", "refs/heads/main", "epic/E1");
  expect(await project.json("janitor")).toMatchObject({
    findings: [],
    repairs: { evidenceEvents: 0, removedBranches: ["epic/E1", "ticket/E1/T1"], removedLogs: 1 },
  });
  expect(project.git("branch", "--list", "--format=%(refname:short)", "epic/*", "ticket/*")).toBe(
    "ticket/E1/T2\nticket/E1/T3",
  );
  expect(outputs.slice(0, 2).map(existsSync)).toEqual([false, true]);
  expect(await project.drive()).toMatchObject({ exit: "no-op" });
  expect(await project.status()).toMatchObject({ state: "merged", warnings: [] });
});

test("it stops a dead run's worker and keeps its work, when another machine has finished the epic", async () => {
  const project = createProject({
    script: { implement: "[ $N != 1 ] || { echo Mine. >unsaved.txt; stop_at working; }" },
  });
  await project.signoff();
  const driver = project.run("drive");
  const worker = await project.agent.reached("working");
  driver.kill("SIGKILL");
  await driver;
  for (const { unit, leaseId } of (await project.json("lease", "list")).leases) {
    await project.json("lease", "release", unit, "--force", "--lease-id", leaseId, "--reason", "Its host is down.");
  }
  await project.elsewhere().drive();
  project.git("update-ref", "refs/heads/main", "epic/E1");

  expect((await project.json("janitor")).repairs.removedRuns).toHaveLength(1);
  const home = join(project.state, "projects", readdirSync(join(project.state, "projects"))[0] ?? "");
  expect(identify(worker)).toBeUndefined();
  expect(readdirSync(join(home, "runs"))).toEqual([]);
  expect(git(join(home, "clone.git"), "log", "--patch", "--branches=saved/T1-*")).toContain("+Mine.");
  expect(git(join(home, "clone.git"), "count-objects")).toMatch(/^0 objects/);
});

test("after kill -9, status shows no driver, and the janitor stops the agent of an epic that is not merged", async () => {
  const project = createProject({ script: { implement: "stop_at working" } });
  await project.signoff();
  const driver = project.run("drive");
  const agent = await project.agent.reached("working");
  expect((await project.status()).driver).not.toBeNull();
  driver.kill("SIGKILL");
  await driver;

  expect(await project.status()).toMatchObject({ driver: null, warnings: [expect.stringContaining("has died")] });
  expect(identify(agent)).toBeDefined();
  await project.json("janitor");
  expect(identify(agent)).toBeUndefined();
});
