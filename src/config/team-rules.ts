import { branchesUnder, foldersOf, workBranches } from "./branch-folders.js";

/** What a repository shows of how its team works. */
export interface Habits {
  /** The base's newest commits. */
  commits: { message: string; isMerge: boolean }[];
  /** The remote's branches other than the base, as the checkout last saw them. Undefined if there is no remote. */
  branches: string[] | undefined;
  /** The files of pre-commit and commit-msg hooks. */
  hooks: string[];
  /** The file that sets commitlint to Conventional Commits. */
  commitlint: string | undefined;
  /** Whether some files are in Git LFS, which needs a program and no setting. */
  lfs: boolean;
}

/** A setting for drover.yaml, and the reason for it as a sentence. */
export interface TeamRule {
  key: "commit.style" | "commit.signoff" | "commit.hooks" | "history" | "branches";
  value: string | boolean | { epic: string; ticket: string };
  why: string;
}

/** Fewer commits or branches than these may agree by chance. Many a short history has no merge. */
const LEAST = { commits: 5, withoutMerges: 20, branches: 3 };
/** A rule that is enforced still has exceptions, such as commits from before it. */
const MOST = 0.8;
const CONVENTIONAL = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()\n]+\))?!?: \S/;
const SIGNED_OFF = /^Signed-off-by: .+ <.+>\s*$/im;
const FEATURE = /^feat(ures?)?$/i;

/** The settings that fit the team's habits. A habit is only evidence: `drover doctor` asks the remote itself. */
export function teamRules(habits: Habits): TeamRule[] {
  return [style, signoff, hooks, history, branches].flatMap((rule) => rule(habits));
}

function style(habits: Habits): TeamRule[] {
  const share = shareOf(habits, CONVENTIONAL);
  const why = habits.commitlint
    ? `${habits.commitlint} asks for Conventional Commits.`
    : share && `${share} are Conventional Commits.`;
  return why ? [{ key: "commit.style", value: "conventional", why }] : [];
}

function signoff(habits: Habits): TeamRule[] {
  const share = shareOf(habits, SIGNED_OFF);
  return share ? [{ key: "commit.signoff", value: true, why: `${share} have a Signed-off-by line.` }] : [];
}

function hooks({ hooks: files }: Habits): TeamRule[] {
  const why = `The repository has commit hooks: ${files.join(", ")}.`;
  return files.length > 0 ? [{ key: "commit.hooks", value: true, why }] : [];
}

/** Most teams that keep the base linear allow merges on other branches, so whether `workRemote` is needed is doctor's to find. */
function history({ commits }: Habits): TeamRule[] {
  if (commits.length < LEAST.withoutMerges || commits.some(({ isMerge }) => isMerge)) return [];
  return [{ key: "history", value: "linear", why: `None of the last ${commits.length} commits is a merge.` }];
}

function branches(habits: Habits): TeamRule[] {
  const names = workBranches(habits.branches ?? []);
  const folder = foldersOf(names).find((name) => FEATURE.test(name));
  const inFolders = names.filter((name) => name.includes("/")).length;
  if (!folder || names.length < LEAST.branches || inFolders < names.length * MOST) return [];
  const why = `${inFolders} of ${names.length} branches on the remote are in a folder, such as ${folder}/.`;
  return [{ key: "branches", value: branchesUnder(folder), why }];
}

/** "9 of the last 10 commits", if most match. A forge writes the messages of merges, so those do not count. */
function shareOf({ commits }: Habits, pattern: RegExp): string | undefined {
  const written = commits.filter(({ isMerge }) => !isMerge);
  const count = written.filter(({ message }) => pattern.test(message)).length;
  const isHabit = written.length >= LEAST.commits && count >= written.length * MOST;
  return isHabit ? `${count} of the last ${written.length} commits` : undefined;
}
