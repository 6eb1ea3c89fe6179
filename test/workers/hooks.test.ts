import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GitHooks } from "../../src/adapters/hooks/git-hooks.js";
import { localWorkers } from "../../src/adapters/local-workers.js";
import { loadConfig } from "../../src/config/load.js";
import type { HookName } from "../../src/driver/ports.js";
import { findCheckout } from "../../src/git/checkout.js";
import { needs } from "../support/needs.js";
import { withVariables } from "../support/supervision.js";
import { shell, worktreesOf } from "../support/worktree.js";

const starts = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;
const hasBubblewrap = needs("bubblewrap", starts, "On Linux, run: bash .ci/install/bubblewrap.sh");

/** Shell that writes a program. */
const program = (path: string, text: string) =>
  `mkdir -p "$(dirname ${path})"; cat >${path} <<'END'\n#!/bin/sh\n${text}\nEND\nchmod +x ${path}\n`;
const REFUSE = 'echo "refused: $(git diff --cached --name-only)"; exit 1';

/** A worktree with one new file committed, in a repository that `repo` fills and `local` then changes. */
async function hooked({ repo = "", local = "", setup = "", config = "" }) {
  const yaml = `printf 'verify: x\\n${config}\\n' >drover.yaml; echo node_modules >.gitignore`;
  const { root, home, clone, start, worktrees, changes } = await worktreesOf(`${yaml}\n${repo}\nsave\n${local}`);
  const worktree = await worktrees.create("run", "ticket-T1", start);
  shell(worktree.path, setup);
  await worktree.adoptSetup(start);
  shell(worktree.path, "echo work >new.txt; save");
  const { head } = await worktree.capture(start, "Work");
  const hooks = new GitHooks(
    clone,
    await findCheckout(root),
    undefined,
    localWorkers(await loadConfig(root), root, home),
  );
  const posting = {
    epic: "E1",
    dispatch: "d",
    worktree: worktree.path,
    lane: { number: 7, port: 21_070 },
    enlist() {},
  };
  return {
    worktree,
    async run(name: HookName = "pre-commit") {
      await worktree.reset(head);
      const staged = { base: start, branch: "ticket/E1/T1", message: "Work" };
      return hooks.run(name, staged, { ...posting, signal: new AbortController().signal });
    },
    edits: async () => changes(head, (await worktree.capture(head, "Edits")).head),
  };
}

test.each([
  ["in .git/hooks", { local: program(".git/hooks/pre-commit", REFUSE) }],
  [
    "in a checked-in core.hooksPath",
    { repo: program("ci/pre-commit", REFUSE), local: "git config core.hooksPath ci; rm -r ci" },
  ],
  [
    "in a private core.hooksPath",
    { local: `${program("mine/pre-commit", REFUSE)} git config core.hooksPath "$PWD/mine"` },
  ],
  ["that setup installs", { repo: program("ci/pre-commit", REFUSE), setup: "git config core.hooksPath ci" }],
  ["of husky, only checked in", { repo: `mkdir .husky; echo '${REFUSE}' >.husky/pre-commit` }],
  ["of husky 8", { repo: program(".husky/pre-commit", `. "$(dirname -- "$0")/_/husky.sh"\n${REFUSE}`) }],
  // These two are stand-ins for the managers. They show which command is run, and not what the real one does with it.
  [
    "of lefthook",
    {
      repo: "echo 'pre-commit: {}' >lefthook.yml",
      setup: program("node_modules/.bin/lefthook", `[ "$1 $4" = "run pre-commit" ] || exit 0; ${REFUSE}`),
    },
  ],
  [
    "of pre-commit",
    {
      repo: "touch .pre-commit-config.yaml",
      setup: program("node_modules/.bin/pre-commit", `[ $1 = run ] || exit 0; ${REFUSE}`),
    },
  ],
])("a hook %s sees committed work as staged", async (_, places) => {
  const output = "refused: new.txt\nThe command exited with code 1.";
  expect(await (await hooked(places)).run()).toEqual({ kind: "failed", output });
});

test("a hook that git would not run is not run, and a missing manager is the machine's fault", async () => {
  const local = `${program(".git/hooks/pre-commit", REFUSE)} chmod -x .git/hooks/pre-commit`;
  const { run } = await hooked({ local, repo: "echo 'commit-msg: {}' >lefthook.yml" });
  expect(await run()).toEqual({ kind: "none" });
  withVariables({ PATH: "/usr/bin:/bin" });
  expect(await run("commit-msg")).toMatchObject({
    kind: "environment",
    error: expect.stringContaining("needs lefthook"),
  });
});

test.each(hasBubblewrap ? ["", "sandbox: bubblewrap"] : [""])(
  "a hook may edit, stage and stash, and gets no credentials (%s)",
  async (config) => {
    withVariables({ GITHUB_TOKEN: "a-token-of-the-driver" });
    const edit = `set -e; [ -z "$GITHUB_TOKEN" ]; [ "$DROVER_LANE $(git branch --show-current)" = "7 ticket/E1/T1" ]
git stash store "$(git stash create)"; echo tidy >new.txt; touch cache generated; git add generated`;
    const local =
      program(".git/hooks/pre-commit", edit) + program(".git/hooks/commit-msg", 'printf "\\nChange-Id: I1\\n" >>"$1"');
    const { run, edits, worktree } = await hooked({ local, config });
    expect(await run()).toMatchObject({ kind: "passed" });
    expect(await edits()).toEqual(["A generated", "M new.txt"]);
    expect(await run("commit-msg")).toEqual({ kind: "passed", message: "Work\n\nChange-Id: I1" });
    expect(readFileSync(join(worktree.path, ".git"), "utf8")).toMatch(/\/git\n$/);
    expect(existsSync(join(worktree.path, "..", "hooks-git"))).toBe(false);
  },
);
