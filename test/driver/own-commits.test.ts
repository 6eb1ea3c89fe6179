import { expect, test } from "vitest";
import { shell, worktreesOf } from "../support/worktree.js";

const HISTORY = "echo 1 >a; save; echo 2 >a; save";
const NOTE = "git rev-parse HEAD >>../made";

test.each([
  ["only edits", "echo 3 >a"],
  [
    "visits other people's commits",
    "git switch -qc old HEAD^; git merge -q --ff-only @{-1}; git reset -q --hard HEAD^",
  ],
  ["commits, and resets that away", `echo 3 >a; save; ${NOTE}; git reset -q --hard HEAD^`],
  ["amends and reverts", `echo 3 >a; git commit -qam Mine --amend; ${NOTE}; git revert --no-edit HEAD; ${NOTE}`],
  ["merges", `git switch -qc old HEAD^; echo 1 >b; save; ${NOTE}; git merge -q --no-edit @{-1}; ${NOTE}`],
])("the commits of an agent that %s are known", async (_, script) => {
  const { worktrees, start } = await worktreesOf(HISTORY, []);
  const worktree = await worktrees.create("run", "T1", start);
  shell(worktree.path, `: >../made; ${script}; cp ../made made`);

  expect(await worktree.ownCommits()).toEqual((await worktree.read("made"))?.split("\n").filter(Boolean));
  await worktree.reset(start);
  expect(await worktree.ownCommits()).toEqual([]);
});
