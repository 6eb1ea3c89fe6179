import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { textOf } from "../../files.js";
import type { WorktreeGit } from "./worktree-git.js";

/*
 * What a worker did with git, read from the files of the git directory. So it takes no process to see that it did nothing.
 */

const COMMIT = /^(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})$/;

/** A file that git keeps while an operation is stopped. One with `more` to do is not finished by a commit. */
const OPERATIONS = [
  { file: "rebase-merge", name: "a rebase", more: true },
  { file: "rebase-apply/applying", name: "git am", more: true },
  { file: "rebase-apply", name: "a rebase", more: true },
  { file: "sequencer", name: "a series of cherry-picks or reverts", more: true },
  { file: "MERGE_HEAD", name: "a merge", more: false },
  { file: "CHERRY_PICK_HEAD", name: "a cherry-pick", more: false },
  { file: "REVERT_HEAD", name: "a revert", more: false },
];
/** Files in which a stopped operation names commits that it has yet to bring back. */
const PENDING = [
  ...["rebase-merge", "rebase-apply"].flatMap((folder) => [`${folder}/orig-head`, `${folder}/autostash`]),
  "MERGE_AUTOSTASH",
];

/** A commit that may hold work. */
export interface Tip {
  sha: string;
  /** For a message, such as "a stash". */
  what: string;
  isStash: boolean;
}

export interface Traces {
  /** The text of HEAD: a commit, or the name of a branch. */
  head: string;
  stopped?: { name: string; more: boolean };
  /** The other parents of a stopped merge. */
  merging: string[];
  tips: Tip[];
  /** HEAD went to another commit in some other way than by committing, so the files may be from there. */
  travelled: boolean;
  /** Git may have written conflict markers. */
  merged: boolean;
}

type GitDirectories = Pick<WorktreeGit, "directory" | "common">;

export function readTraces(git: GitDirectories): Traces {
  const has = (file: string): boolean => existsSync(join(git.directory, file));
  const commitsIn = (file: string): string[] =>
    textOf(join(git.directory, file))
      .split("\n")
      .filter((line) => COMMIT.test(line));
  const moves = reflog(join(git.directory, "logs", "HEAD"));
  // A commit that was reset or amended away was given up on purpose. One that was only switched away from was not.
  const left = moves.filter(
    ({ from, action }, index) =>
      /^checkout: moving from ([0-9a-f]{40,}|saved\/\S+) /.test(action) &&
      COMMIT.test(from) &&
      !moves.slice(index).some(({ to }) => to === from),
  );
  const stopped = OPERATIONS.find(({ file }) => has(file));
  const tips = [
    ...branchesAndStashes(git),
    ...left.map(({ from }) => ({ sha: from, what: "commits that it switched away from", isStash: false })),
    ...PENDING.flatMap((file) => {
      const isStash = /stash/i.test(file);
      const what = isStash ? "edits that git had stashed" : "its commits from before the rebase";
      return commitsIn(file).map((sha) => ({ sha, what, isStash }));
    }),
  ];
  return {
    head: textOf(join(git.directory, "HEAD")).trim(),
    stopped,
    merging: commitsIn("MERGE_HEAD"),
    tips,
    travelled: moves.some(({ from, to, action }) => from !== to && !action.startsWith("commit")),
    merged:
      !!stopped ||
      has("AUTO_MERGE") ||
      tips.some(({ isStash }) => isStash) ||
      moves.some(({ action }) => /^[^:]*\b(merge|rebase|cherry-pick|revert|am|pull)\b/.test(action)),
  };
}

/** The log's words for a move of HEAD that made a commit. A fast-forward or a checkout reaches other people's. */
const MAKING =
  /^(commit|cherry-pick|revert|am)\b(?!: fast-forward$| --abort)|^[^:]*\((pick|reword|edit|squash|fixup|continue)\):|^[^:]*: Merge made by/;
const MOST_OWN_COMMITS = 100;

export function ownCommits(git: WorktreeGit): string[] {
  const made = reflog(join(git.directory, "logs", "HEAD")).filter(
    ({ to, action }) => COMMIT.test(to) && MAKING.test(action),
  );
  return made.slice(0, MOST_OWN_COMMITS).map(({ to }) => to);
}

export function branchesAndStashes({ common }: GitDirectories): Tip[] {
  // A branch that `git gc` has packed still has its log.
  const names = new Set(["refs", "logs/refs"].flatMap((folder) => branchesIn(join(common, folder, "heads"))));
  const branches = [...names].map((name) => ({
    sha:
      textOf(join(common, "refs", "heads", name)).trim() ||
      (reflog(join(common, "logs", "refs", "heads", name)).at(-1)?.to ?? ""),
    what: `commits on the branch ${name}`,
    isStash: false,
  }));
  const stashes = reflog(join(common, "logs", "refs", "stash")).map(({ to }) => ({
    sha: to,
    what: "a stash",
    isStash: true,
  }));
  return [...branches, ...stashes].filter(({ sha }) => COMMIT.test(sha));
}

/** The branches under saved/ are Drover's. */
function branchesIn(heads: string, prefix = ""): string[] {
  if (!existsSync(heads)) return [];
  return readdirSync(join(heads, prefix), { withFileTypes: true }).flatMap((entry) => {
    const name = `${prefix}${entry.name}`;
    if (name === "saved") return [];
    return entry.isDirectory() ? branchesIn(heads, `${name}/`) : [name];
  });
}

function reflog(file: string): { from: string; to: string; action: string }[] {
  return [...textOf(file).matchAll(/^(\w+) (\w+) [^\t\n]*\t?(.*)$/gm)].map(([, from = "", to = "", action = ""]) => ({
    from,
    to,
    action,
  }));
}
