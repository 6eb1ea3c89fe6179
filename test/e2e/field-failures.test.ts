import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, jsonLines, says } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

// Faults that users of other orchestrators have met. Those about crashes are in crashes.test.ts.

test("two workers both claimed one task, and a lock on one host meant nothing on another: one driver works", async () => {
  const project = createProject({ script: { implement: "stop_at working" } });
  await project.signoff();
  const drivers = [project.drive(), project.elsewhere().drive()];
  expect(await Promise.race(drivers)).toMatchObject({ exit: "no-op" });
  project.agent.release("working");
  expect((await Promise.all(drivers)).map(({ exit }) => exit).sort()).toEqual(["no-op", "parked"]);
  expect(project.agent.calls()).toEqual(["T1 implement", "T1 review", "T1 coherence", "epic-review"]);
});

test("two processes both took over one stale lock: there is one takeover, with a higher token", async () => {
  const project = createProject({ script: { implement: `stop_at attempt-$N; ${says({ status: "blocked" })}` } });
  await project.signoff();
  const first = project.run("drive");
  await project.agent.reached("attempt-1");
  first.kill("SIGKILL");
  await first;

  const successors = [project.drive(), project.drive()];
  expect(await Promise.race(successors)).toMatchObject({ exit: "no-op" });
  project.agent.release("attempt-2");
  await Promise.all(successors);
  const runs = (await project.events()).filter(({ type }) => type === "run-started");
  expect(runs).toMatchObject([{ tookOverFrom: null }, { tookOverFrom: runs[0].run }]);
  expect(runs[1].token).toBeGreaterThan(runs[0].token);
  expect(project.agent.calls()).toEqual(["T1 implement", "T1 implement"]);
});

test("the agent said done without doing the work, and a failing task was retried without end: both are blocked", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: {}, T3: { blockedBy: ["T1"] }, T4: {} },
    config: { retryCeiling: 2, verify: "if [ -e BROKEN ]; then cat BROKEN; exit 1; fi" },
    script: {
      "T1 implement": says({ status: "done" }),
      "T2 implement": "echo Red >BROKEN",
      "T2 fix": "echo Still red >BROKEN",
    },
  });
  await project.signoff();
  expect((await project.drive()).waitingOn).toMatchObject([
    { kind: "blocked", ticket: "T1", why: expect.stringContaining("no difference") },
    { kind: "blocked", ticket: "T2", why: expect.stringContaining("Still red") },
  ]);
  expect((await project.status()).tickets).toMatchObject([
    { state: "blocked", attempts: 2 },
    { state: "blocked", attempts: 2 },
    { mergeSha: null, usage: { runs: 0 } },
    { state: "merged" },
  ]);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T4.txt");
});

test("parallel worktree set-up failed, and a merge conflict was dropped: lanes share nothing, and it is named", async () => {
  const project = createProject({
    tickets: { T1: { files: ["a"] }, T2: { files: ["b"] }, T3: { files: ["c"] } },
    config: { lanes: 3, retryCeiling: 1 },
    script: {
      implement: 'echo "$DROVER_TICKET" >shared.txt; stop_at "$DROVER_TICKET"',
      resolve: '[ -e "$STAND_IN/resolved" ] || { touch "$STAND_IN/resolved"; echo Both. >shared.txt; }',
    },
  });
  await project.signoff();
  const driving = project.drive();
  for (const ticket of ["T1", "T2", "T3"]) await project.agent.reached(ticket);
  for (const ticket of ["T1", "T2", "T3"]) project.agent.release(ticket);
  expect((await driving).waitingOn).toMatchObject([{ kind: "blocked", why: expect.stringContaining("shared.txt") }]);
  expect(project.git("show", "epic/E1:shared.txt")).toBe("Both.");
});

test("a task on hold was dispatched, and a merged task was run again: a hold stops a merge, and git is asked first", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { labels: ["hold"] } },
    script: { review: "stop_at review" },
  });
  await project.signoff();
  const driving = project.drive();
  await project.agent.reached("review");
  await project.json("hold", "E1", "T1");
  project.agent.release("review");
  expect((await driving).waitingOn).toMatchObject([
    { kind: "hold", ticket: "T1" },
    { kind: "hold", ticket: "T2" },
  ]);
  expect(project.git("rev-parse", "epic/E1")).toBe(project.git("rev-parse", "main"));

  git(project.directory, "pull", "--no-ff", "--no-rebase", "--no-edit", "origin", "ticket/E1/T1");
  git(project.directory, "push", "origin", "HEAD:epic/E1");
  await project.json("unblock", "E1", "T1");
  expect((await project.drive()).waitingOn).toMatchObject([{ kind: "hold", ticket: "T2" }]);
  expect(project.agent.calls()).toEqual(["T1 implement", "T1 review", "T1 coherence"]);
});

test("a task was closed though its commits were never pushed: a merge that the remote rejects is not done", async () => {
  const project = createProject();
  const hook = join(project.remote, "hooks/update");
  const rejectsMerges = 'case "$1 $2" in *epic/E1\\ 0000000*) ;; *epic/E1*) echo Protected; exit 1 ;; esac';
  writeFiles(project.remote, { "hooks/update": `#!/bin/sh\n${rejectsMerges}\n` });
  chmodSync(hook, 0o755);
  await project.signoff();
  await project.run("drive");
  expect(await project.status()).toMatchObject({
    tickets: [{ state: "ready-to-merge-child", mergeSha: null, attempts: 0 }],
    waitingOn: [{ kind: "environment", why: expect.stringContaining("Protected") }],
  });

  rmSync(hook);
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("show", "epic/E1:T1.txt")).toBe("T1 implement 1");
});

test("a usage limit was taken for success: it parks with no attempt spent, and goes on after a probe", async () => {
  const limit = says({ status: "capacity", summary: "Usage limit reached." });
  const project = createProject({
    config: { retryCeiling: 1 },
    script: { implement: `[ $N != 1 ] || ${limit}`, probe: `[ $N != 1 ] || ${limit}` },
  });
  await project.signoff();
  expect(await project.drive()).toMatchObject({ exit: "parked", waitingOn: [{ kind: "capacity" }] });
  expect(await project.drive()).toMatchObject({ exit: "parked", waitingOn: [{ kind: "capacity" }] });
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.calls().slice(0, 4)).toEqual(["T1 implement", "probe", "probe", "T1 implement"]);
});

test("tests failed in every worktree for want of .env, and a missing agent used up the retries: nothing is spent", async () => {
  const project = createProject({ config: { verify: "cat .env", retryCeiling: 1 } });
  writeFiles(project.directory, { ".env": "A=1\n" });
  await project.signoff();
  const parksOn = (cause: string) => ({ waitingOn: [{ kind: "environment", why: expect.stringContaining(cause) }] });
  expect(await project.drive()).toMatchObject(parksOn(".env"));
  project.configure({ copy: [".env"], agent: { kind: "command", run: ["no-such-agent"] } });
  expect(await project.drive()).toMatchObject(parksOn("no-such-agent"));
  expect(project.agent.calls()).toEqual([]);

  project.configure({ agent: project.agent.config });
  const { stdout, stderr } = await project.run("drive", "--json");
  expect(jsonLines(stdout).at(-1)).toMatchObject({ state: "ready-for-human-merge" });
  expect(stderr).toContain("Who pays:");
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt");
});
