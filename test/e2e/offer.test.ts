import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

function branchesOf(repository: string) {
  return git(repository, "for-each-ref", "--format=%(refname:lstrip=2)").split("\n");
}

/** The files that each commit of the branch changes, oldest first. */
function changes(project: Project, branch: string) {
  const commits = project.git("rev-list", "--reverse", `main..${branch}`).split("\n");
  return commits.map((sha) => project.git("diff-tree", "-r", "--name-only", `${sha}^`, sha).split("\n").join(" "));
}

test("a strict remote gets one linear branch, a person's push stays in it, and the printed command merges it", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
    config: { workRemote: "local", history: "linear" },
    script: { "T2 implement": "stop_at T2" },
  });
  const noMerges = 'while read old new ref; do [ -z "$(git rev-list --merges $new)" ] || exit 1; done';
  writeFiles(project.remote, { "hooks/pre-receive": `#!/bin/sh\n${noMerges}\n` });
  chmodSync(join(project.remote, "hooks/pre-receive"), 0o755);
  expect((await project.signoff()).warnings).toEqual([expect.stringContaining("deleting the checkout loses them")]);

  const driving = project.drive();
  await project.agent.reached("T2");
  expect(branchesOf(project.remote)).toEqual(["main"]);
  project.push("main", { "news.txt": "News.\n" });
  project.agent.release("T2");
  await driving;
  expect(branchesOf(project.remote)).toEqual(["epic/E1", "main"]);
  expect(changes(project, "epic/E1")).toEqual(["T1.txt", "T2.txt"]);
  expect(project.git("rev-parse", "epic/E1~2")).toBe(project.git("rev-parse", "main"));

  const theirs = project.push("epic/E1", { "by hand.txt": "Mine.\n" });
  await project.drive();
  expect(project.git("rev-parse", "epic/E1")).toBe(theirs);
  const work = join(project.directory, ".git/drover/work.git");
  expect(git(work, "show", "epic/E1:by hand.txt")).toBe("Mine.");

  project.push("main", { "later.txt": "Later.\n" });
  const { state, branch, summary, waitingOn } = await project.status();
  expect({ state, branch }).toEqual({ state: "ready-for-human-merge", branch: "epic/E1" });
  expect(summary).toContain("were rebased");
  const identity = { GIT_COMMITTER_NAME: "Ann", GIT_COMMITTER_EMAIL: "ann@example.com" };
  execaSync("sh", ["-c", waitingOn[0].command], { cwd: project.directory, env: { ...project.env, ...identity } });
  expect((await project.status()).state).toBe("merged");

  expect((await project.json("janitor")).failures).toEqual([]);
  expect(branchesOf(project.remote)).toEqual(["epic/E1", "main"]);
  expect(branchesOf(work).filter((name) => name.startsWith("ticket/"))).toEqual([]);
  project.configure({ workRemote: undefined });
  expect((await project.run("signoff", "E1")).stderr).toContain("E1 was signed off with workRemote: local");
});

test("a named work remote's stale base is ignored, and no offered commit has a spec or a plan", async () => {
  const project = createProject({ config: { workRemote: "scratch", keepArtifacts: false, process: "full" } });
  const work = join(project.root, "work.git");
  git(project.root, "clone", "--bare", project.remote, work);
  git(project.directory, "remote", "add", "scratch", work);
  project.push("main", { "news.txt": "News.\n" });
  project.git("branch", "epic/E1", "main");
  await project.signoff();
  await project.drive();

  const { branch } = await project.status();
  expect(branch).toBe("epic/E1-2");
  expect(branchesOf(project.remote)).toEqual(["epic/E1", "epic/E1-2", "main"]);
  expect(project.git("rev-parse", "epic/E1")).toBe(project.git("rev-parse", "main"));
  expect(changes(project, branch)).toEqual(["T1.txt", "T1.txt"]);
  expect(git(work, "ls-tree", "-r", "--name-only", "epic/E1")).toMatch(/T1\.plan\.md.*T1\.spec\.md.*news\.txt/s);

  for (const workRemote of [undefined, "local"]) {
    project.configure({ workRemote });
    const { exitCode, stderr } = await project.run("drive");
    expect({ exitCode, stderr }).toEqual({
      exitCode: 2,
      stderr: expect.stringContaining('Put "workRemote: scratch" back'),
    });
  }
});

test("a work remote that is not there, or that comes after sign-off, is refused", async () => {
  const project = createProject({ config: { workRemote: "scrach" } });
  expect((await project.run("signoff", "E1")).stderr).toContain('workRemote is "scrach", which is not a remote');

  project.configure({ workRemote: "origin" });
  await project.signoff();
  expect(existsSync(join(project.directory, ".git/drover"))).toBe(false);
  const other = project.elsewhere();
  writeFiles(other.directory, { "drover.yaml": "verify: exit 0\nworkRemote: local\n" });
  expect((await other.run("signoff", "E1")).stderr).toContain("E1 was signed off with no workRemote");
});
