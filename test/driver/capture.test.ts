import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { GitWorktrees } from "../../src/adapters/worktree/worktrees.js";
import { Git } from "../../src/git/git.js";
import { scratch } from "../support/repository.js";
import { shell, worktreesOf } from "../support/worktree.js";

/** The second commit stands for an earlier ticket's work. */
const HISTORY = "mkdir src; echo 1 >a; echo 1 >src/b; save; echo 1 >earlier; echo 2 >a; echo deps >.gitignore; save";
const SETUP = "mkdir config deps; echo 1 >config/local; echo 1 >lock; echo 1 >deps/x; echo setup >>a";
const CONFLICT = "git switch -qc one; echo x >a; save; git switch -qc two HEAD^; echo y >a; save";
const NEST = "nest() { git init -q $1; echo 1 >$1/f; }; commit() { (cd $1; save); };";

async function afterAgent(script: string, { setup = SETUP, history = HISTORY, copy = [] as string[] } = {}) {
  const project = await worktreesOf(history, copy);
  const { worktrees, start, changes } = project;
  const worktree = await worktrees.create("run", "T1", start);
  shell(worktree.path, setup);
  await worktree.adoptSetup(start);
  shell(worktree.path, script);
  // As a successor does, with nothing in memory.
  const captured = await (worktrees.find("run", "T1") ?? worktree).capture(start, "Work");
  return { ...project, ...captured, worktree, landed: changes(start, captured.head) };
}

test.each<[string, string, string[]]>([
  ["does nothing", ":", []],
  ["writes beside a file of setup's", "echo 1 >config/routes", ["A config/routes"]],
  ["edits a file of setup's", "echo 2 >lock", ["A lock"]],
  ["runs setup again", "rm -r config lock; mkdir config; echo 1 >config/local; echo 1 >lock", []],
  ["commits setup's files by force", "echo 1 >new; git add -f .; save", ["A new"]],
  ["hides a file in info/exclude", "echo 1 >new; echo new >$(git rev-parse --git-path info/exclude); save", ["A new"]],
  ["adds an ignored file by force", "echo 1 >deps/mine; git add -f deps/mine", ["A deps/mine"]],
  [
    "stops ignoring a folder, and moves code there",
    "rm .gitignore; mv src deps",
    ["D .gitignore", "A deps/src/b", "D src/b"],
  ],
  ["changes git's settings", "git config core.fileMode false; git config core.bare true; chmod +x a", ["M a"]],
  ["sets assume-unchanged", "git update-index --assume-unchanged a src/b; echo 3 >a; rm src/b", ["M a", "D src/b"]],
  ["sets skip-worktree", "git update-index --skip-worktree a; echo 3 >a", ["M a"]],
  ["makes the checkout sparse", "git sparse-checkout set --sparse-index x; mkdir y; echo 1 >y/new", ["A y/new"]],
  ["deletes .git", "rm .git; echo 3 >a", ["M a"]],
  ["deletes the git directory", "rm -rf $(git rev-parse --git-dir); echo 3 >a", ["M a"]],
  ["damages the index", "echo x >$(git rev-parse --git-path index); echo 3 >a", ["M a"]],
  ["puts a link in a folder's place", "mv src lib; echo 2 >lib/b; ln -s lib src", ["A lib/b", "A src", "D src/b"]],
  ["checks out an older commit", "git checkout -q HEAD^; echo 1 >new", ["A new"]],
  ["resets to an older commit", "git reset -q --hard HEAD^; echo 2 >src/b; save", ["M src/b"]],
  ["stops in a bisect", "git bisect start; git checkout -q HEAD^; echo 1 >new", ["A new"]],
  ["amends its starting commit", "echo 3 >a; rm earlier; git commit -qa --amend -m Again", ["M a", "D earlier"]],
  ["ends on an orphan branch", "git checkout -q --orphan new; echo 3 >a; save", ["M a"]],
  ["drops a commit on purpose", "echo 1 >bad; save; git reset -q --hard HEAD^; echo 1 >new", ["A new"]],
  ["applies a stash and keeps it", "echo 3 >a; echo 1 >new; git stash -u; git stash apply", ["M a", "A new"]],
  ["resolves a merge and does not commit", `${CONFLICT}; git merge one || :; echo z >a; git add a`, ["M a"]],
  ["nests repositories", `${NEST} nest x; nest x/y; commit x/y; commit x; nest z`, ["A x/f", "A x/y/f", "A z/f"]],
  ["commits a nested repository", `${NEST} nest x; commit x; save; save`, ["A x/f"]],
  ["commits a nested repository and deletes it", `${NEST} nest x; commit x; save; rm -rf x; save`, []],
  ["nests one whose .git is a file", "git init -q --separate-git-dir ../x.git x; echo 1 >x/f", ["A x/f"]],
  ["puts a repository in a file's place", `${NEST} rm a; nest a`, ["D a", "A a/f"]],
  ["commits an extra worktree", "git worktree add -q --detach side; echo 1 >new; save", ["A new"]],
  ["leaves litter", "mkdir src/__pycache__; touch src/__pycache__/b.pyc .DS_Store new; save", ["A new"]],
  ["adds litter by force", "touch .DS_Store; git add -f .DS_Store", ["A .DS_Store"]],
  ["asks for litter in .gitignore", "touch .DS_Store; echo '!.DS_Store' >>.gitignore", ["A .DS_Store", "M .gitignore"]],
  ["uses a name that is not UTF-8", "echo 1 >$(printf 'caf\\351')", ['A "caf\\351"']],
])("all of the work lands if an agent %s", async (_, script, expected) => {
  const { landed, leftOut, inClone, start, head } = await afterAgent(script);
  expect({ landed, leftOut }).toEqual({ landed: expected, leftOut: [] });
  expect(inClone("merge-base", start, head)).toBe(start);
  expect(inClone("log", "--raw", "-m", "--format=", `${start}..${head}`)).not.toMatch(/160000|config\/local|deps\/x/);
});

test.each<[string, string, string, string]>([
  ["a stash", "echo x >a; git stash", "a stash", "x"],
  ["a branch", "git switch -qc side; echo x >a; save; git switch -q --detach HEAD^", "the branch side", "x"],
  ["commits on no branch", "echo x >a; save; git checkout -q origin/main", "switched away from", "x"],
  ["a merge", `${CONFLICT}; git merge one || :`, "a merge with unresolved conflicts in a", "<<<<<<<"],
  ["a merge, committed as it is", `${CONFLICT}; git merge one || :; save`, "conflict markers in a", "<<<<<<<"],
  ["a rebase", `${CONFLICT}; git rebase one || :; echo z >a; git add a`, "middle of a rebase", "z"],
  ["a cherry-pick", `${CONFLICT}; git cherry-pick one || :; git add a`, "conflict markers in a", "<<<<<<<"],
  ["a revert", "echo x >a; save; git revert HEAD^ || :", "a revert with unresolved", "<<<<<<<"],
  ["git am", `${CONFLICT}; git format-patch -1 --stdout one | git am || :`, "git am", "y"],
  ["a clashing edit of an older commit", "git checkout -q HEAD^; echo x >a", "later work in a", "x"],
  ["an empty orphan branch", "git switch -q --orphan new; echo x >a", "shares no history", "x"],
])("work that is left in %s is named and kept", async (_, script, what, text) => {
  const { landed, leftOut, inClone } = await afterAgent(script);
  expect(landed).toEqual([]);
  expect(leftOut[0]?.what).toContain(what);
  expect(inClone("show", `${leftOut[0]?.sha}:a`)).toContain(text);
});

test("a file that git cannot store is named", async () => {
  const { landed, leftOut } = await afterAgent("mkdir GIT~1; echo 1 >GIT~1/x; echo 1 >new");
  expect(landed).toEqual(["A new"]);
  expect(leftOut).toEqual([{ what: "Git cannot read or cannot store GIT~1/x." }]);
});

test("one step's leavings are not the next step's work, and setup's files last", async () => {
  const setup = `${SETUP}; mkdir big; for n in $(seq 120); do echo $n >big/$n; done; git init -q tool; echo 1 >tool/f`;
  const { worktree, head, landed, changes, clone } = await afterAgent("echo 1 >big/mine; echo 0 >big/1; save", {
    setup,
  });
  expect(landed).toEqual(["A big/1", "A big/mine"]);
  await worktree.reset(head);
  const reviewer = "echo 2 >lock; echo 1 >big/cache; echo 3 >a; git stash; git update-index --skip-worktree a; rm a";
  shell(worktree.path, reviewer);
  await worktree.reset(head);

  expect(shell(worktree.path, "git status --porcelain; cat a big/7 tool/f")).toBe("2\n7\n1\n");
  expect(shell(worktree.path, "grep big $(git rev-parse --git-path info/exclude)")).toBe("/big\n");
  shell(worktree.path, "echo 2 >big/mine");
  const next = await worktree.capture(head, "More");
  expect([changes(head, next.head), next.leftOut]).toEqual([["M big/mine"], []]);
  expect(existsSync(join(clone.git.directory, "info/exclude"))).toBe(false);
});

test("a submodule stays a link, and an edit inside it is named and kept", async () => {
  const library = scratch();
  shell(library, "git init -q; echo 1 >f; save");
  const { worktree, start, landed, leftOut, inClone } = await afterAgent("echo 1 >new; save", {
    history: `git submodule -q add ${library} lib; save`,
    setup: "git submodule -q update --init; echo 1 >lib/built",
  });
  expect([landed, leftOut]).toEqual([["A new"], []]);

  for (const edit of ["echo 2 >lib/f", "cd lib; save"]) {
    await worktree.reset(start);
    shell(worktree.path, edit);
    const edited = await worktree.capture(start, "Work");
    expect(edited).toMatchObject({ head: start, leftOut: [{ what: expect.stringContaining("submodule lib") }] });
    expect(inClone("show", `${edited.leftOut[0]?.sha}:lib/f`)).toBe("2");
  }
});

test("litter in a submodule is no edit, and a global ignore rule hides none", async () => {
  const library = scratch();
  shell(
    library,
    "git init -q; echo 1 >f; save; echo '*.log' >ignore; git config -f global core.excludesFile $PWD/ignore",
  );
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(library, "global"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { worktree, start, leftOut } = await afterAgent("mkdir lib/__pycache__; touch lib/__pycache__/f.pyc", {
    history: `git submodule -q add ${library} lib; save`,
    setup: "git submodule -q update --init",
  });
  expect(leftOut).toEqual([]);
  shell(worktree.path, "echo 1 >lib/expected.log");
  expect((await worktree.capture(start, "Work")).leftOut[0]?.what).toContain("submodule lib");
});

test("one agent's git gc neither drops another's commits nor hands it a branch", async () => {
  const { worktrees, start, inClone } = await worktreesOf(HISTORY);
  const [busy, tidy] = [await worktrees.create("run", "T1", start), await worktrees.create("run", "T2", start)];
  const commit = shell(busy.path, "echo 1 >new; save; git rev-parse HEAD").trim();
  shell(tidy.path, "git switch -qc work; git gc -q --prune=now; git prune || :; git repack -adq || :");
  expect(inClone("show", `${commit}:new`)).toBe("1");
  expect(inClone("for-each-ref", "refs/heads")).toBe("");
});

test("what an agent does to tags and to other people's branches reaches no other worktree, and no later step", async () => {
  const { worktrees, start, inClone } = await worktreesOf(`${HISTORY}; git tag -am One v1 HEAD^`);
  inClone("pack-refs");
  inClone("branch", "saved/T0", start);
  const [sloppy, other] = [await worktrees.create("run", "T1", start), await worktrees.create("run", "T2", start)];
  const list = "git for-each-ref refs/tags refs/remotes refs/heads/saved";
  const before = [shell(other.path, list), inClone("for-each-ref")];
  expect(before[0]).toMatch(/saved\/T0.*origin\/main.*v1/s);

  shell(
    sloppy.path,
    `git switch -qc work; echo 1 >new; save; git tag -d v1; git branch -D saved/T0; git pack-refs --all
     git update-ref refs/remotes/origin/main HEAD`,
  );
  expect([shell(other.path, list), inClone("for-each-ref")]).toEqual(before);
  const { head } = await sloppy.capture(start, "Work");
  expect(inClone("rev-parse", `${head}^`)).toBe(start);
  await sloppy.reset(head);
  expect(shell(sloppy.path, list)).toBe(before[0]);
});

test("a file that only looks changed, since it was committed before its attribute, is no work", async () => {
  const history = "printf 'a\\r\\n' >old.c; save; echo '*.c text' >.gitattributes; git add .g*; git commit -qm Text";
  const { landed, worktree, start, changes } = await afterAgent("echo 1 >new", { history, setup: ":" });
  expect(landed).toEqual(["A new"]);
  shell(worktree.path, "git add --renormalize .");
  expect(changes(start, (await worktree.capture(start, "Work")).head)).toEqual(["A new", "M old.c"]);
});

test("a file of setup's that an agent commits unchanged is named", async () => {
  const { landed, ignored } = await afterAgent("echo 1 >new; git add -f lock deps; save");
  expect([landed, ignored]).toEqual([["A new"], ["lock"]]);
});

test("a copied file is never committed, even once it is off the list, and its name is then free", async () => {
  const { worktrees, clone, home, root, start, changes } = await worktreesOf(`${HISTORY}; echo s >src/key`, ["src"]);
  const first = await worktrees.create("run", "T1", start);
  shell(first.path, "echo t >src/key; echo 2 >src/b; echo 1 >src/new; git add -f src; save");
  const later = new GitWorktrees(clone, join(home, "runs"), root, []);
  const saved = await later.find("run", "T1")?.capture(start, "Work");
  expect(changes(start, saved?.head ?? "")).toEqual(["M src/b", "A src/new"]);

  const second = await later.create("run", "T2", start);
  shell(second.path, "echo mine >src/key");
  expect(changes(start, (await second.capture(start, "Work")).head)).toEqual(["A src/key"]);
});

test("a new file in a copied folder is merged, unless the checkout ignores that folder", async () => {
  const history = `${HISTORY}; mkdir tokens data; touch tokens/old data/old; echo tokens/ >.git/info/exclude`;
  const { landed } = await afterAgent("touch tokens/new data/new; save", { history, copy: ["tokens/", "data"] });
  expect(landed).toEqual(["A data/new"]);
});

test("copied links lead to the worktree's code, and never into the checkout", async () => {
  const outside = scratch();
  shell(outside, "echo secret >env; mkdir tools");
  const links = `mkdir deps; ln -s ../src deps/relative; ln -s "$PWD/src" deps/absolute; ln -s gone deps/dangling
    ln -s "$PWD/src" ${outside}/back; ln -s ${outside}/back deps/roundabout; ln -s ${outside}/tools deps/tools
    ln -s ${outside}/env .env; echo local >.env.real; ln -s .env.real .env.local; ln -s src alias`;
  const { worktrees, start } = await worktreesOf(`${HISTORY}; ${links}`, ["deps", ".env", ".env.local", "alias"]);
  const { path } = await worktrees.create("run", "T1", start);

  const targets = ["relative", "absolute", "roundabout", "dangling", "tools", "../alias"].map((name) =>
    readlinkSync(join(path, "deps", name)),
  );
  expect(targets).toEqual(["../src", "../src", "../src", "gone", `${outside}/tools`, "src"]);
  expect(shell(path, "cat .env .env.local; echo changed >.env; git status --porcelain")).toBe("secret\nlocal\n");
  expect(readFileSync(join(outside, "env"), "utf8")).toBe("secret\n");
});

test("a worktree that shares the clone's exclude file is saved without setup's files, and then the file goes", async () => {
  const { worktrees, clone, start, changes } = await worktreesOf(`${HISTORY}; echo s >.env`);
  const { path } = await worktrees.create("dead", "T1", start);
  const info = join(clone.git.directory, "info");
  shell(
    path,
    `mkdir config; echo 1 >config/local; echo 1 >lock; echo 1 >stamp; rm -r ../spared.json ../tips ../index ../config ../git/common/info
    ln -s ${info} ../git/common/info; printf '/.env\\n/config/\\n/lock\\n/stamp\\n' >${info}/exclude
    sleep 0.02; touch ../git/gitdir; echo s >.env; echo 1 >config/routes; echo 2 >lock`,
  );
  await worktrees.create("next", "T2", start);
  for (const _ of ["once", "and again, as after a crash"]) {
    const saved = await worktrees.find("dead", "T1")?.capture(start, "Work");
    expect(changes(start, saved?.head ?? "")).toEqual(["A config/routes", "A lock"]);
  }
  await worktrees.create("next", "T2", start);
  expect(existsSync(join(info, "exclude"))).toBe(false);
});

test("plain edits are committed and read back with six git processes", async () => {
  const { worktree, start } = await afterAgent(":");
  shell(worktree.path, "echo 3 >a; rm src/b; echo 1 >new; git status");
  const attempt = vi.spyOn(Git.prototype, "attempt");
  await worktree.capture(start, "Work");
  const commands = attempt.mock.calls.map(([args]) => args[0]);
  attempt.mockRestore();
  expect(commands).toEqual(["ls-files", "update-index", "write-tree", "commit-tree", "ls-files", "rev-list"]);
});
