import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Git } from "../../git/git.js";

/** The lines of a ticket's file that can close it or put it on hold. */
const DECIDING_LINES = ["--regexp-ignore-case", "-Gstat(us|e)|hold"];
const NAMES = ["--name-only", "-z", "--no-renames", "--relative"];

export async function checkedOutCommit(git: Git): Promise<string | null> {
  return (await git.attempt(["rev-parse", "--verify", "--quiet", "HEAD"])).stdout.toString().trim() || null;
}

/** Whether a ticket's file got its status after a time, and not from a commit that was there before it. */
type IsRecent = (path: string, sinceMs: number) => boolean;

/**
 * Tells a person's edit in `folder` from what a switch to an older branch brought. `recordedOn` is the commit that was
 * checked out when the files were recorded. There is no answer while git is changing the working tree.
 */
export async function recentEdits(git: Git, folder: string, recordedOn: string | null): Promise<IsRecent | undefined> {
  const output = async (...args: string[]): Promise<string> =>
    (await git.attempt(["--literal-pathspecs", ...args])).stdout.toString();
  if (existsSync(resolve(git.directory, (await output("rev-parse", "--git-path", "index.lock")).trim())))
    return undefined;
  const ancestry = recordedOn && (await git.attempt(["merge-base", "--is-ancestor", recordedOn, "HEAD"])).exitCode;
  if (ancestry === 0) return () => true;

  const range = ancestry === 1 ? `${recordedOn}..HEAD` : "HEAD";
  const tracked = new Set((await output("ls-files", "-z", "--", folder)).split("\0"));
  const edited = new Set((await output("diff-index", ...NAMES, ...DECIDING_LINES, "HEAD", "--", folder)).split("\0"));
  const log = await output("log", "--format=/%ct", ...NAMES, ...DECIDING_LINES, range, "--", folder);
  const committedAt = new Map<string, number>();
  let timeMs = 0;
  for (const field of log.split("\0").map((each) => each.replace(/^\n/, ""))) {
    if (field.startsWith("/")) timeMs = Number(field.slice(1)) * 1000;
    else if (!committedAt.has(field)) committedAt.set(field, timeMs);
  }
  return (path, sinceMs) => !tracked.has(path) || edited.has(path) || (committedAt.get(path) ?? 0) > sinceMs;
}
