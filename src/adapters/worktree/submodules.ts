import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { textOf } from "../../files.js";
import { Git } from "../../git/git.js";
import { LITTER, withoutPersonalSettings } from "../../git/settings.js";
import { filesIn, raw, readable, statsOf } from "./tree-paths.js";
import type { IndexEntry, WorktreeGit } from "./worktree-git.js";

/**
 * What a link to a commit, in a worker's index, stands for: a `submodule` at a commit that others can fetch, one that was
 * `edited` in a way that no such commit holds, or a `nested` repository that is no submodule at all.
 */
type Gitlink = { kind: "submodule"; id: string } | { kind: "edited" | "nested" };

/** A worker may have written the settings of that repository, so git must fetch nothing on their word. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: "none" };

/** `before` is the link's commit when the worker began, at `sinceMs`. */
export async function judgeGitlink(
  git: WorktreeGit,
  { path, id }: IndexEntry,
  before: string | undefined,
  sinceMs: number,
): Promise<Gitlink> {
  if (!before && !(await declared(git)).includes(path)) return { kind: "nested" };
  const touched = (file: string): boolean => (statsOf(git.tree, file)?.ctimeMs ?? 0) >= sinceMs;
  if (!statsOf(git.tree, path)?.isDirectory()) return { kind: "submodule", id };
  const directory = gitDirectoryOf(git.tree, path);
  if (!directory) return filesIn(git.tree, path).some(touched) ? { kind: "edited" } : { kind: "submodule", id };

  const inner = new Git(join(git.tree, readable(path)), git.clone.git.settings, withoutPersonalSettings(process.env));
  const ask = async (...args: string[]): Promise<string | undefined> => {
    const result = await inner.attempt(["--git-dir", directory, ...args], { env: OFFLINE });
    return result.exitCode === 0 ? result.stdout.toString("latin1").trimEnd() : undefined;
  };
  // Listing edits runs a repository's filters, so it is done only where no sandboxed worker can have set them.
  if (directory.startsWith(join(git.directory, "modules", "/"))) {
    const litter = LITTER.map((pattern) => `--exclude=${pattern}`);
    const edits = await ask("ls-files", "-z", "--modified", "--others", "--exclude-standard", ...litter);
    if (edits?.split("\0").some((file) => file && touched(`${path}/${file}`))) return { kind: "edited" };
  }
  // A checkout that the worker did not move may be from before the link last changed.
  const movedMs = statSync(join(directory, "logs", "HEAD"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const head = movedMs >= sinceMs ? ((await ask("rev-parse", "--verify", "HEAD")) ?? id) : id;
  if (head === before || (head === id && before && movedMs < sinceMs)) return { kind: "submodule", id: head };
  const unpublished = await ask("rev-list", "-1", head, "--not", "--remotes", "--");
  return unpublished === "" ? { kind: "submodule", id: head } : { kind: "edited" };
}

/** Whether the folder is a further worktree of this repository, from `git worktree add`. */
export function isExtraWorktree(git: WorktreeGit, folder: string): boolean {
  return /\/git\/common\/worktrees\/[^/]+$/.test(gitDirectoryOf(git.tree, folder) ?? "");
}

function gitDirectoryOf(tree: string, folder: string): string | undefined {
  const stats = statsOf(tree, `${folder}/.git`);
  const place = join(tree, readable(folder));
  if (!stats?.isFile()) return stats && join(place, ".git");
  return resolve(place, textOf(join(place, ".git")).replace("gitdir:", "").trim());
}

async function declared(git: WorktreeGit): Promise<string[]> {
  if (!statsOf(git.tree, ".gitmodules")?.isFile()) return [];
  const { stdout } = await git.attempt([
    "config",
    "-z",
    "--file=.gitmodules",
    "--get-regexp",
    "^submodule\\..*\\.path$",
  ]);
  return stdout
    .toString()
    .split("\0")
    .map((record) => raw(record.slice(record.indexOf("\n") + 1)));
}
