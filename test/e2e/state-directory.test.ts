import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { harm, pathsIn } from "../support/damage.js";
import { createProject, jsonLines, says } from "../support/project.js";
import { git } from "../support/repository.js";
import { canMount, mountSmallDisk } from "../support/small-disk.js";

test("with every file of Drover's emptied after a kill, the next drive keeps the agent's file and goes on", async () => {
  // The first attempt also loses its `.git`, in a state directory that lies in a repository.
  const first = 'echo draft >draft.txt; rm .git; git rev-parse --git-dir >"$STAND_IN/found"; stop_at written';
  const project = createProject({
    script: { implement: `if [ $N = 1 ]; then ${first}; fi` },
  });
  git(dirname(project.state), "init", "--template=");
  await project.signoff();
  const driver = project.run("drive");
  const worker = await project.agent.reached("written");
  driver.kill("SIGKILL");
  await driver;
  process.kill(worker, "SIGKILL");
  expect(readFileSync(`${project.agent.folder}/found`, "utf8")).toBe("");
  for (const path of pathsIn(project.state, /^(?!.*\/tree\/)/)) if (statSync(path).isFile()) harm(path, "emptied");

  const { exitCode, stdout, stderr } = await project.run("drive", "--json");
  expect([exitCode, jsonLines(stdout).at(-1)]).toMatchObject([0, { state: "ready-for-human-merge" }]);
  const [, branch, clone] = /kept as the branch (\S+) of (\S+clone\.git)/.exec(`${stdout}${stderr}`) ?? [];
  expect(git(project.root, "--git-dir", clone, "show", `${branch}:draft.txt`)).toBe("draft");
  expect(pathsIn(project.state, /runs\/\w+$/)).toEqual([]);

  for (const path of pathsIn(project.state, /clone\.git$/)) harm(path, "deleted");
  await project.json("pause", "E1");
  expect((await project.events()).at(-1).type).toBe("paused");
});

test.runIf(canMount())("a full disk parks the epic under its own name, and costs no attempt and no file", async () => {
  const fill = 'cat /dev/zero >"$DROVER_STATE_DIR/filler"';
  const project = createProject({
    // The first `verify` runs out of space too, and clears up after itself.
    config: { verify: 'test ! -e T1.txt || ! mkdir "$HOME/once" || { cat /dev/zero >big; rm big; exit 1; }' },
    script: {
      implement: `if [ $N = 1 ]; then echo draft >draft.txt; ${fill}; ${says({ status: "blocked", summary: "I cannot write." })}; fi`,
    },
  });
  const disk = mountSmallDisk(project.state);
  onTestFinished(() => disk?.unmount());
  const full = `The disk at ${project.state} is full \\(.+ free\\).* The largest worktree is \\S+/tree .*Free some space`;
  const parked = {
    exit: "parked",
    waitingOn: [{ kind: "environment", why: expect.stringMatching(RegExp(full, "s")) }],
  };
  await project.signoff();
  expect(await project.drive()).toMatchObject(parked);

  disk?.fill();
  expect(await project.drive()).toMatchObject({ exit: "parked", reason: expect.stringMatching(full) });
  expect((await project.status()).waitingOn).toMatchObject(parked.waitingOn);
  expect((await project.events()).filter(({ type }) => type === "environment-failed")).toHaveLength(1);
  for (const path of pathsIn(project.state, /(clone\.git|reserve)$/)) harm(path, "deleted");
  disk?.fill();
  const fresh = await project.run("status");
  expect([fresh.exitCode, fresh.stderr]).toEqual([1, expect.stringMatching(RegExp(`^drover: ${full}`, "s"))]);

  disk?.free();
  expect(await project.drive()).toMatchObject(parked);
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("show", "epic/E1:draft.txt")).toBe("draft");
  const outcomes = (await project.events()).flatMap(({ outcome }) => outcome ?? []);
  expect(new Set(outcomes)).toEqual(new Set(["passed", "stopped"]));
});
