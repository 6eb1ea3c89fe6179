import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Worktree } from "../../src/driver/ports.js";
import { git } from "../support/repository.js";
import { shell, worktreesOf } from "../support/worktree.js";

const PROJECT = `
mkdir -p src/deep lib; for f in src/a src/b src/deep/c lib/d lock; do echo $f >$f; done; ln -s src/a link
printf 'deps/\\n*.log\\n.env\\n' >.gitignore; echo A=1 >.env; save
echo more >>src/b; git rm -qr lib; save
echo '* text eol=crlf' >.gitattributes; save
git rm -q .gitattributes; mkdir deps; echo tracked >deps/one; git add -f deps; save`;
const SETUP = `mkdir -p deps/bin src/gen; echo 1 >deps/one; echo 2 >deps/two; ln -s ../one deps/bin/one
echo g >src/gen/g; git config setup.ran yes`;
const WRECK = `
chmod 400 src/a; echo edited >src/deep/c; git update-index --assume-unchanged src/deep/c; mkfifo src/pipe
git init -q src/deep; git init -q nested; mkdir -p empty/folder; echo x >x.log; echo x >../outside
git checkout -qb side; git tag v9; git config user.name Wrecker; echo new >new; git stash -qu
hooks=$(git rev-parse --git-common-dir)/hooks; mkdir $hooks; echo 'exit 1' >$hooks/pre-commit
echo '* -text' >$hooks/../info/attributes; touch $(git rev-parse --git-dir)/index.lock`;
const WARMTH = { inputs: "first", lane: 0 };

/** All that a worker could notice. */
function looks({ path }: Worktree) {
  return shell(
    path,
    `find . -exec ls -ld {} + | awk '{ print $1, $9, $11 }' | sort; find . -type f ! -name .git | sort | xargs cksum
    git status --short; git rev-parse HEAD; git for-each-ref; git config --local --list; git ls-files -v
    test ! -e ../outside; cd $(git rev-parse --git-dir); find . | sort`,
  );
}

async function project(script = PROJECT) {
  const rig = await worktreesOf(script, [".env"]);
  const commits = git(rig.root, "rev-list", "--reverse", "HEAD").split("\n");
  async function setUp(worktree: Worktree, sha: string) {
    shell(worktree.path, SETUP);
    await worktree.adoptSetup(sha);
    await worktree.keepSetup(WARMTH);
    return worktree;
  }
  return { ...rig, commits, setUp };
}

test("a renewed worktree is what a new one would be, whatever was done in it", async () => {
  const { worktrees, commits, setUp } = await project();
  const used = await setUp(await worktrees.create("run", "used", commits[0]), commits[0]);
  const written = () => statSync(join(used.path, "lock")).ctimeMs;
  const before = written();
  async function expectAsNew(sha: string, wreck: string) {
    shell(used.path, wreck);
    await used.renew(sha);
    expect(looks(used), wreck).toBe(looks(await worktrees.create("run", "new", sha)));
  }

  await expectAsNew(commits[1], `echo B=2 >>.env; ${WRECK}`);
  expect(written()).toBe(before);
  await expectAsNew(commits[0], "chmod 700 src; rm .git; git init -q");
  await expectAsNew(commits[1], "mv src moved; ln -s moved src; chmod 500 .");
  await expectAsNew(commits[2], "");
});

test("a reset sees an edit that keeps a file's size and time, in a tree of any size", async () => {
  const many = "for d in $(seq 30); do mkdir -p d$d/in; (cd d$d/in; touch $(seq 20)); done";
  const { worktrees, start } = await project(`${many}; echo old | tee top >d9/in/1; echo A=1 >.env; save`);
  const worktree = await worktrees.create("run", "one", start);

  for (const file of ["top", "d9/in/1"]) {
    await worktree.reset(start);
    shell(worktree.path, `touch -r ${file} ../time; echo new >${file}; touch -r ../time ${file}`);
    await worktree.reset(start);
    expect(await worktree.read(file)).toBe("old\n");
  }
  shell(worktree.path, "git init -q d8/in");
  await worktree.renew(start);
  expect(existsSync(join(worktree.path, "d8/in/.git"))).toBe(false);
});

test("a warm worktree keeps what setup made and nothing else, unless any of that was changed", async () => {
  const { worktrees, commits, setUp } = await project();
  const used = await setUp(await worktrees.create("run", "used", commits[0]), commits[0]);
  shell(used.path, `mkdir deps/.cache; touch deps/.cache/x deps/bin/extra; ${WRECK}`);

  expect(await used.rewarm(commits[1], WARMTH)).toBe(true);
  expect(looks(used)).toBe(looks(await setUp(await worktrees.create("run", "new", commits[1]), commits[1])));
  expect((await used.capture(commits[1], "Nothing")).head).toBe(commits[1]);
  expect(await used.rewarm(commits[1], { ...WARMTH, inputs: "second" })).toBe(false);
  expect(await used.rewarm(commits[1], { ...WARMTH, lane: 1 })).toBe(false);
  expect(await used.rewarm(commits[3], WARMTH)).toBe(false);

  const sameSizeAndTime = "touch -r deps/one ../time; echo 3 >deps/one; touch -r ../time deps/one";
  for (const change of [sameSizeAndTime, "rm deps/bin/one", "echo B=2 >>.env"]) {
    await used.renew(commits[0]);
    shell((await setUp(used, commits[0])).path, change);
    expect(await used.rewarm(commits[0], WARMTH), change).toBe(false);
  }
});

test("setup's inputs are the files that setupWhen names, and those of copy", async () => {
  const { worktrees, commits, root } = await project();
  const differ = async (glob: string) =>
    (await worktrees.setupInputs(commits[0], [glob])) !== (await worktrees.setupInputs(commits[1], [glob]));
  expect(await Promise.all(["lock", "absent", "src/b", "**/b", "lib"].map(differ))).toEqual([
    ...[false, false],
    ...[true, true, true],
  ]);

  const before = await worktrees.setupInputs(commits[0], []);
  writeFileSync(join(root, ".env"), "A=22\n");
  expect(await worktrees.setupInputs(commits[0], [])).not.toBe(before);
});

test("a pool's worktree keeps its path, and goes to one later run once its own is forgotten", async () => {
  const { worktrees, commits, setUp, home } = await project();
  const { path } = await setUp(await worktrees.create("first", "a", commits[0], false, "verify"), commits[0]);
  await worktrees.rename("first", "a", "b");
  await worktrees.release("first");
  expect([await worktrees.claim("second", "c", "verify"), await worktrees.emptyPools()]).toEqual([undefined, 0]);

  shell(home, "rm -r runs/first");
  await worktrees.release("first");
  expect(await worktrees.claim("second", "c", "agents")).toBeUndefined();
  expect(await worktrees.claim("second", "c", "verify")).toBe(WARMTH.lane);
  expect(await worktrees.claim("third", "c", "verify")).toBeUndefined();
  expect(worktrees.find("second", "c")?.path).toBe(path);

  shell(home, "rm -r runs/second");
  expect([await worktrees.emptyPools(), readdirSync(join(home, "warm"))]).toEqual([1, []]);
});
