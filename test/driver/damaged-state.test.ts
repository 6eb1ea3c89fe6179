import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openClone } from "../../src/adapters/clone/clone.js";
import { GitHistory } from "../../src/adapters/clone/history.js";
import { GitInspector } from "../../src/adapters/clone/inspector.js";
import { GitRemote } from "../../src/adapters/clone/remote.js";
import { keysOfDead, writeKeyNames } from "../../src/adapters/host/key-names.js";
import { LocalHost } from "../../src/adapters/host/local-host.js";
import { GitWorktrees } from "../../src/adapters/worktree/worktrees.js";
import { findCheckout, remoteOf } from "../../src/git/checkout.js";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { identify } from "../../src/workers/process-identity.js";
import { type Harm, harm, pathsIn } from "../support/damage.js";
import { git, scratch, writeFiles } from "../support/repository.js";

/** A clone with the base branch and a saved branch, in a folder of a repository that git must never fall through to. */
async function cloned() {
  const root = scratch();
  const [origin, home] = [join(root, "origin"), join(root, "home")];
  git(root, "init", "--template=");
  writeFiles(origin, { "README.md": "Read me.\n" });
  git(origin, "init", "--template=");
  git(origin, "add", "--all");
  git(origin, "commit", "--message=Start");
  const base = git(origin, "rev-parse", "HEAD");
  const checkout = await findCheckout(origin);
  const notes: string[] = [];
  async function open() {
    const clone = await openClone(home, checkout, remoteOf(checkout), (text) => notes.push(text));
    const worktrees = new GitWorktrees(clone, join(home, "runs"), origin, []);
    return { clone, remote: new GitRemote(clone), history: new GitHistory(clone), worktrees };
  }
  const first = await open();
  await first.remote.fetch(["main"]);
  const kept = await first.history.commitFile(base, "kept.txt", "Kept.\n", "Keep");
  const saved = `saved/T1-${kept.slice(0, 10)}`;
  await first.history.keep(saved.slice("saved/".length), kept);
  const inClone = (...args: string[]) => git(root, "--git-dir", first.clone.git.directory, ...args);
  const damage = (pattern: RegExp, how: Harm) => {
    const paths = pathsIn(home, pattern);
    expect(paths).not.toEqual([]);
    for (const path of paths) harm(path, how);
  };
  return { root, origin, home, base, saved, notes, first, open, inClone, damage };
}

type Cloned = Awaited<ReturnType<typeof cloned>>;

async function expectWork({ origin, root, base }: Cloned, { remote, history }: Cloned["first"], branch = "work") {
  await remote.fetch(["main"]);
  const sha = await history.commitFile(base, "new.txt", "New.\n", "Add");
  expect(await history.diff(base, sha)).toContain("+New.");
  expect(await remote.push([{ branch, from: null, to: sha }])).toBe(true);
  expect(git(origin, "show", `${branch}:new.txt`)).toBe("New.");
  expect(pathsIn(root, /^\.git\/(objects\/\w\w|refs\/\w+\/.+)$/)).toEqual([]);
}

test.each<[RegExp, Harm]>([
  [/objects\/\w\w\/\w+$/, "emptied"],
  [/objects\/\w\w\/\w+$/, "cut short"],
  [/objects\/\w\w$/, "deleted"],
  [/\.(pack|idx)$/, "cut short"],
  [/\.idx$|objects\/\w\w$/, "deleted"],
  [/git\/(HEAD|config|personal)$/, "emptied"],
  [/git\/(HEAD|config|personal)$/, "cut short"],
  [/git\/refs\/.+\/(main|T1-\w+)$/, "cut short"],
  [/git\/refs$/, "deleted"],
  [/refs\/heads\/saved\/T1-\w+$/, "emptied"],
])("the next command works, and saved work stays, after %s is %s", async (pattern, how) => {
  const state = await cloned();
  state.damage(pattern, how);
  await expectWork(state, await state.open());
  expect(state.inClone("show", `${state.saved}:kept.txt`)).toBe("Kept.");
});

test("a packed clone is mended, by two commands at once", async () => {
  const state = await cloned();
  state.inClone("gc", "--quiet");
  state.damage(/\.pack$|packed-refs$/, "cut short");
  await Promise.all(["one", "two"].map(async (branch) => expectWork(state, await state.open(), branch)));
});

test.each<[RegExp, Harm]>([
  [/clone\.git$/, "deleted"],
  [/git\/HEAD$/, "emptied"],
])("a process that has the clone open goes on after %s is %s", async (pattern, how) => {
  const state = await cloned();
  state.damage(pattern, how);
  await expectWork(state, state.first);
});

test.each<Harm>(["deleted", "emptied", "cut short"])(
  "the guards read a pushed file whose object is %s",
  async (how) => {
    const { first, base, origin, inClone, damage } = await cloned();
    const sha = await first.history.commitFile(base, "a.txt", "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n", "Add");
    await first.remote.push([{ branch: "work", from: null, to: sha }]);
    damage(RegExp(`${inClone("rev-parse", `${sha}:a.txt`).slice(2)}$`), how);
    const settings = { guards: DEFAULT_ACTIONS, protect: [], verify: "true", files: ["a.txt"] };
    const { findings } = await new GitInspector(first.clone, origin, []).inspect(base, sha, settings);
    expect(findings).toMatchObject([{ guard: "debris", paths: ["a.txt"] }]);
  },
);

test("a saved branch whose commit is gone is reported, and one that a person deleted stays deleted", async () => {
  const state = await cloned();
  await state.first.history.keep("unwanted", state.base);
  state.inClone("branch", "-D", "saved/unwanted");
  state.damage(/objects$/, "deleted");
  await expectWork(state, await state.open());
  expect(state.notes).toContainEqual(expect.stringMatching(`${state.saved} .* is lost`));
  expect(state.inClone("branch")).toBe("");
});

test.each<[RegExp, Harm]>([
  [/git\/index$/, "cut short"],
  [/(git\/(index|HEAD|commondir|common\/(HEAD|config))|tree\/\.git)$/, "emptied"],
  [/T1\/(config|index|git\/common\/refs\/heads\/own)$/, "cut short"],
  [/T1\/(git|tips)$/, "deleted"],
  [/git\/common$/, "deleted"],
  [/clone\.git$/, "deleted"],
  [/objects\/\w\w\/\w+$/, "cut short"],
])("a dead run's committed, staged and untracked files are saved after %s is %s", async (pattern, how) => {
  const state = await cloned();
  const { path } = await state.first.worktrees.create("dead", "T1", state.base);
  writeFiles(path, { committed: "1", staged: "2", untracked: "3" });
  git(path, "switch", "--create", "own");
  git(path, "add", "committed");
  git(path, "commit", "--message=The agent's own");
  git(path, "add", "staged");
  state.damage(pattern, how);

  const { remote, worktrees } = await state.open();
  await remote.fetch(["main"]);
  const head = (await worktrees.find("dead", "T1")?.capture(state.base, "Save"))?.head ?? null;
  await remote.push([{ branch: "work", from: null, to: head }]);
  const texts = ["README.md", "committed", "staged", "untracked"].map((file) => `work:${file}`);
  expect(texts.map((name) => git(state.origin, "show", name))).toEqual(["Read me.", "1", "2", "3"]);
});

test("a worktree is reset although its index and the clone's objects are damaged", async () => {
  const state = await cloned();
  const worktree = await state.first.worktrees.create("live", "T1", state.base);
  rmSync(join(worktree.path, "README.md"));
  state.damage(/git\/index$|objects\/\w\w\/\w+$/, "emptied");
  await worktree.reset(state.base);
  expect(existsSync(join(worktree.path, "README.md"))).toBe(true);
});

test("a manifest has a spare, and a run that has lost both is listed by its worktrees", () => {
  const host = new LocalHost(scratch());
  const keys = [{ unit: "driver", key: "secret" }];
  host.saveManifest({ version: 1, run: "r", epic: "E1", claim: null, keys, jobs: [], abandoned: false });
  writeFiles(host.runs, { "r/ticket-T1/tree/file": "" });
  harm(join(host.runs, "r/manifest.json"), "emptied");
  expect([host.manifests(), host.unlistedRuns()]).toMatchObject([[{ run: "r", keys, dead: false }], []]);
  harm(join(host.runs, "r/manifest.spare"), "cut short");
  expect([host.manifests(), host.unlistedRuns()]).toEqual([[], [{ run: "r", worktrees: ["ticket-T1"] }]]);
  writeFileSync(join(host.runs, "r/manifest.json"), '{"version":2}');
  expect([host.unlistedRuns(), readdirSync(host.runs)]).toEqual([[], ["r"]]);
});

test("the keys that a run still has outlast its files' contents, and are given only once its process is gone", () => {
  const folder = scratch();
  const self = identify(process.pid) ?? expect.unreachable();
  writeKeyNames(folder, self, ["released", "kept"]);
  writeKeyNames(folder, self, ["kept"]);
  expect([readdirSync(folder).length, keysOfDead(folder)]).toEqual([1, []]);
  writeKeyNames(folder, { ...self, bootId: "an earlier boot" }, ["kept"]);
  writeFiles(folder, { stray: "" });
  expect(keysOfDead(folder)).toEqual(["kept"]);
});

test("following a journal that others write leaves no pack for each entry", async () => {
  const { origin, home, first } = await cloned();
  const packs = pathsIn(home, /\.pack$/);
  expect(await first.remote.fetchJournal("E1")).toBeNull();
  for (const entry of ["One", "Two", "Three"]) {
    git(origin, "commit", "--allow-empty", `--message=${entry}`);
    git(origin, "branch", "--force", "drover/journal/E1");
    expect(await first.remote.fetchJournal("E1")).toBe(git(origin, "rev-parse", "HEAD"));
  }

  expect(pathsIn(home, /\.pack$/)).toEqual(packs);
});
