import { once } from "node:events";
import { readdirSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/workers/process-identity.js";
import { createProject, jsonLines, type Project, type ProjectOptions, says, until } from "../support/project.js";
import { writeFiles } from "../support/repository.js";

/** The first attempt writes half of the work and waits. The next one needs that half. */
const IN_TWO_HALVES = `
if [ $N = 1 ]; then echo first >half.txt; stop_at halfway; fi
[ -e half.txt ] || ${says({ status: "blocked", summary: "The first half is lost." })}`;

async function halfway(options: ProjectOptions = {}) {
  const project = createProject({ script: { implement: IN_TWO_HALVES }, ...options });
  await project.signoff();
  const driver = project.run("drive", "--json");
  onTestFinished(() => void driver.kill("SIGKILL"));
  return { project, driver, worker: await project.agent.reached("halfway") };
}

function homeOf({ state }: Project) {
  return join(state, "projects", readdirSync(join(state, "projects"))[0] ?? "");
}

test.each(["SIGINT", "SIGTERM"] as const)(
  "%s stops the worker, pushes its work and frees the leases",
  async (signal) => {
    const { project, driver, worker } = await halfway();
    driver.kill(signal);
    const { exitCode, stdout } = await driver;
    expect([exitCode, jsonLines(stdout).at(-1).exit]).toEqual([0, "parked"]);
    expect(identify(worker)).toBeUndefined();
    expect(project.git("show", "ticket/E1/T1:half.txt")).toBe("first");
    expect(jsonLines(stdout).findLast(({ type }) => type === "step-ended")).toMatchObject({ outcome: "stopped" });
    expect(await project.json("lease", "list")).toEqual({ leases: [] });
  },
);

test.each(["git", "sqlite:../leases.db"])(
  "agents lived on after their orchestrator died, and its locks stayed for ever: not on the store %s",
  async (leases) => {
    const { project, driver, worker } = await halfway({ config: { leases } });
    expect(await project.elsewhere().drive()).toMatchObject({
      exit: "no-op",
      reason: expect.stringContaining("is live"),
    });
    const { run } = (await project.status()).driver;
    driver.kill("SIGKILL");
    await driver;
    expect(identify(worker)).toBeDefined();

    project.agent.script({ implement: `[ $N = 1 ] || stop_at again\n${IN_TWO_HALVES}` });
    const successor = project.run("drive", "--json");
    await project.agent.reached("again");
    expect(identify(worker)).toBeUndefined();
    project.agent.release("again");
    const lines = jsonLines((await successor).stdout);
    expect(lines[0]).toMatchObject({ type: "run-started", tookOverFrom: run });
    expect(lines.at(-1)).toMatchObject({ state: "ready-for-human-merge" });
    expect(await project.json("lease", "list")).toEqual({ leases: [] });
    expect(project.git("branch", "--list", "drover/claims") !== "").toBe(leases === "git");
  },
);

test("clean-up deleted a worktree with uncommitted work: it is saved first, past stale locks and half-made worktrees", async () => {
  const { project, driver } = await halfway();
  driver.kill("SIGKILL");
  await driver;
  const home = homeOf(project);
  const [run] = readdirSync(join(home, "runs"));
  writeFiles(home, {
    [`runs/${run}/ticket-T1/git/index.lock`]: "",
    [`runs/${run}/ticket-T2/tree/.git`]: "gitdir: /nowhere\n",
    "trash/an-earlier-run/epic/tree/file": "",
    "clone.git/config.lock": "",
    "clone.git/packed-refs.lock": "",
    "clone.git/refs/remotes/origin/epic/E1.lock": "",
  });
  writeFiles(project.remote, { "refs/heads/drover/journal/E1.lock": "", "refs/heads/drover/claims.lock": "" });
  utimesSync(join(project.remote, "refs/heads/drover/claims.lock"), 0, 0);

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("show", "epic/E1:half.txt")).toBe("first");
  expect([...readdirSync(join(home, "runs")), ...readdirSync(join(home, "trash"))]).toEqual([]);
});

test("a driver that was suspended while another clone finished the epic moves no ref, and exits 3", async () => {
  const { project, driver } = await halfway({
    config: { driverTtl: "4s" },
    script: { implement: "[ $N != 1 ] || stop_at halfway" },
  });
  driver.kill("SIGSTOP");
  project.agent.release("halfway");
  const other = project.elsewhere();
  writeFiles(other.directory, { "drover.yaml": project.git("show", "main:drover.yaml").replace("4s", "45m") });
  await until(async () => (await other.drive()).state === "ready-for-human-merge");
  const refs = project.git("for-each-ref");

  driver.kill("SIGCONT");
  const { exitCode, stdout } = await driver;
  expect([exitCode, jsonLines(stdout).at(-1).exit]).toEqual([3, "taken-over"]);
  expect(project.git("for-each-ref")).toBe(refs);
  expect(project.git("show", "epic/E1:T1.txt")).toBe("T1 implement 2");
});

test("a closed terminal stops the worker and pushes its work, though nothing can be printed", async () => {
  const project = createProject({ script: { implement: IN_TWO_HALVES } });
  await project.signoff();
  const driver = project.run("drive");
  await project.agent.reached("halfway");
  for (const stream of [driver.stdout, driver.stderr]) stream.destroy();
  driver.kill("SIGHUP");
  expect(await once(driver, "exit")).toEqual([0, null]);
  expect(project.git("show", "ticket/E1/T1:half.txt")).toBe("first");
});

test("a remote that goes away during a step is waited for, and no step runs twice", async () => {
  const { project, driver } = await halfway();
  let said = "";
  driver.stderr.on("data", (piece) => (said += piece));
  renameSync(project.remote, `${project.remote}.gone`);
  project.agent.release("halfway");
  await until(() => said.includes("Trying again"));
  renameSync(`${project.remote}.gone`, project.remote);
  expect(jsonLines((await driver).stdout).at(-1)).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.calls()).toEqual(["T1 implement", "T1 review", "T1 coherence", "epic-review"]);
});
