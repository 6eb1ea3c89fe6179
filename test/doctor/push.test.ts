import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SKIPPABLE } from "../../src/doctor/check.js";
import { createProject, type Project } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

async function check(project: Project, name: string) {
  const { stdout } = await project.run("doctor", "--json", "--skip", ...SKIPPABLE.filter((other) => other !== name));
  return JSON.parse(stdout).checks.filter((found) => found.name === name);
}

/** A real hook that runs `rule` for each new commit, $c, of each branch, $ref. It never says why it refuses. */
function enforce(remote: string, rule: string) {
  const loop = `for c in $(git rev-list $new --not --all); do ${rule} || exit 1; done`;
  const script = `#!/bin/sh\nwhile read old new ref; do echo $ref >>seen; case $new in *[!0]*) ${loop};; esac; done\n`;
  writeFiles(remote, { "hooks/pre-receive": script });
  chmodSync(join(remote, "hooks/pre-receive"), 0o755);
}

const CONVENTIONAL = "git log -1 --format=%s $c | grep -Eq '^(feat|fix|chore): [^A-Z]'";
const SIGNED_OFF = "git log -1 --format=%B $c | grep -q '^Signed-off-by: '";
const LINEAR = "! git rev-parse -q --verify $c^2 >/dev/null";
const named = (pattern: string) => `echo $ref | grep -Eq '^refs/heads/(${pattern})'`;
const UNDER_TASK = 'branches: { epic: "task/{epic}", ticket: "task/{epic}-{ticket}" }';

test.each([
  ["Conventional Commits", CONVENTIONAL, ["commit.style: conventional"]],
  ["sign-off", SIGNED_OFF, ["commit.signoff: true"]],
  ["linear history", LINEAR, ["history: linear", "workRemote: local"]],
  ["a folder of branches", named("task/|drover/"), [UNDER_TASK]],
  ["no bookkeeping", `! ${named("drover/journal/")}`, ["workRemote: local"]],
  [
    "all of them",
    [CONVENTIONAL, SIGNED_OFF, LINEAR, named("task/")].join(" && "),
    ["commit.style: conventional", "commit.signoff: true", "history: linear", "workRemote: local", UNDER_TASK],
  ],
])("a remote that demands %s is cured by what doctor names", async (_, rule, keys) => {
  const project = createProject();
  project.git("branch", "task/someones", "main");
  enforce(project.remote, rule);
  const before = project.git("for-each-ref");

  const [found, ...others] = await check(project, "push");

  expect([found.state, others]).toEqual(["failed", []]);
  expect(found.fix.split("\n").slice(1)).toEqual(keys);
  expect(project.git("for-each-ref")).toBe(before);
});

test("each commit is signed and goes to its own remote, and an epic under way is left alone", async () => {
  const commit = { style: "conventional", signoff: true };
  const project = createProject({ config: { commit, history: "linear", workRemote: "../work.git" } });
  const work = join(project.root, "work.git");
  git(project.root, "init", "--bare", "--template=", work);
  await project.json("signoff", "E1");
  const signer = "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo stand-in\n";
  writeFiles(project.root, { gpg: signer });
  chmodSync(join(project.root, "gpg"), 0o755);
  git(project.directory, "config", "commit.gpgsign", "true");
  git(project.directory, "config", "gpg.program", join(project.root, "gpg"));
  const always = `${CONVENTIONAL} && ${SIGNED_OFF} && git cat-file commit $c | grep -q ^gpgsig`;
  enforce(project.remote, `${always} && ${LINEAR} && ${named("epic/E1[0-9]")}`);
  const isBase = `[ $c = ${project.git("rev-parse", "main")} ]`;
  enforce(work, `{ ${isBase} || { ${always} && ! ${named("drover/(journal/|heartbeat$|claims$)")}; }; }`);
  const before = [project.git("for-each-ref"), git(work, "for-each-ref")];

  expect(await check(project, "push")).toMatchObject([{ state: "passed" }]);
  expect([project.git("for-each-ref"), git(work, "for-each-ref")]).toEqual(before);
});

test("what cannot be deleted is named, and is no epic; a heartbeat needs a force push", async () => {
  const project = createProject();
  project.git("config", "receive.denyDeletes", "true");
  project.git("config", "receive.denyNonFastForwards", "true");

  const [force, left] = await check(project, "push");

  expect(force).toMatchObject({ state: "warning", fix: expect.stringContaining("drover/heartbeat") });
  const branches = project.git("branch", "--format=%(refname:short)").split("\n");
  expect(left.detail.match(/(drover|epic|ticket)\/[\w/-]+/g).sort()).toEqual(branches.filter((b) => b !== "main"));
  expect(branches.filter((name) => /^drover\/(journal\/|heartbeat$|claims$)/.test(name))).toEqual([]);
});

test("a commit that is not pushed, and a submodule that cannot be fetched, are found", async () => {
  const modules = '[submodule "lib"]\n\tpath = lib\n\turl = ../lib.git\n';
  const project = createProject({ files: { ".gitmodules": modules } });
  git(project.root, "clone", "--bare", project.remote, "lib.git");
  git(project.directory, "update-index", "--add", "--cacheinfo", `160000,${project.git("rev-parse", "main")},lib`);
  git(project.directory, "commit", "--message=Add lib");
  expect(await check(project, "unpushed")).toMatchObject([{ state: "warning" }]);

  git(project.directory, "push", "origin", "main");
  git(project.root, "clone", "--bare", "lib.git", "kept.git");
  rmSync(join(project.root, "lib.git"), { recursive: true });
  expect(await check(project, "contents")).toMatchObject([
    { state: "warning", detail: expect.stringContaining("lib.git") },
  ]);
  git(project.root, "clone", "--bare", "kept.git", "lib.git");
  expect(await check(project, "contents")).toMatchObject([{ state: "passed", detail: "Fetched 1 submodule." }]);
});

test("a commit-msg hook that refuses Drover's message is cured by what doctor names", async () => {
  const files = { ".husky/commit-msg": 'grep -q "^Signed-off-by: " "$1"\n' };
  const [found] = await check(createProject({ files, config: { commit: { hooks: true } } }), "hooks");
  expect([found.state, found.fix.split("\n").slice(1)]).toEqual(["failed", ["commit.signoff: true"]]);
});

test("a worktree's settings do not call it bare, which stops Cargo, and a worker may use any usual branch", async () => {
  const verify = "test $(git config core.bare) = false && git switch -c master && git switch -c main";
  expect(await check(createProject({ config: { verify } }), "verify")).toMatchObject([{ state: "passed" }]);
});

test("a remote that keeps branches under drover/ from being deleted passes, and the trial's journal is not driven", async () => {
  const project = createProject();
  writeFiles(project.remote, { "hooks/pre-receive": "#!/bin/sh\n! grep -Eq ' 0+ refs/heads/drover/'\n" });
  chmodSync(join(project.remote, "hooks/pre-receive"), 0o755);
  expect(await check(project, "push")).toMatchObject([
    { state: "passed" },
    { state: "warning", detail: expect.stringContaining("drover/journal/doctor/E1") },
  ]);
  await project.json("signoff", "E1");
  expect(await project.run("status")).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await project.run("drive")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("E1 is ready") });
});
