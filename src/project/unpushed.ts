import { Git } from "../git/git.js";
import { commandLine, counted } from "../words.js";
import type { Context } from "./context.js";

/** Warnings of commits that agents will not see, on the checkout's base branch or its current one. `tip` is the remote's base. */
export async function unpushedWarnings(context: Context, base: string, tip: string | undefined): Promise<string[]> {
  const { remote } = context.config;
  if (!remote || !tip) return [];
  const git = new Git(context.checkout.root);
  // The checkout may never have fetched `tip`, and may have no branch of the base's name.
  const commits = async (...range: string[]): Promise<string[]> =>
    (await git.attempt(["rev-list", "--ignore-missing", ...range, "--"])).stdout.toString().split("\n").filter(Boolean);
  const local = `refs/heads/${base}`;
  const [onBase, onHead] = await Promise.all([
    commits(local, "--not", tip, `refs/remotes/${remote}/${base}`),
    commits("HEAD", "--not", tip, local, "--remotes"),
  ]);
  const unseen = `Agents start from ${base} on ${remote}, and will not see that work.`;
  const warnings: string[] = [];
  if (onBase[0] && !(await isOnRemote(context, base, tip, onBase[0]))) {
    const push = commandLine("git", "push", remote, base);
    warnings.push(
      `Your ${base} has ${counted(onBase.length, "commit")} not yet pushed. ${unseen} To include it: ${push}`,
    );
  }
  if (onHead.length > 0)
    warnings.push(`What you have checked out has ${counted(onHead.length, "commit")} not yet pushed. ${unseen}`);
  return warnings;
}

/** A push by URL leaves the checkout's record of the remote behind. */
async function isOnRemote({ ports }: Context, base: string, tip: string, sha: string): Promise<boolean> {
  if (!(await ports.history.has(tip))) await ports.remote.fetch([base]);
  return (await ports.history.commonAncestor(sha, tip)) === sha;
}

/** Warnings of other work that agents will not see: edits, and with no remote, the commits of a branch that is checked out. */
export async function uncommittedWarnings({ config, checkout }: Context, base: string): Promise<string[]> {
  const git = new Git(checkout.root);
  const said = async (...args: string[]): Promise<boolean> =>
    (await git.attempt(args, { maxBytes: 1 })).stdout.length > 0;
  const [isDirty, isAhead] = await Promise.all([
    said("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty"),
    !config.remote && said("rev-list", "-1", "HEAD", "--not", `refs/heads/${base}`, "--"),
  ]);
  const unseen = `Agents start from ${base}, and will not see them.`;
  return [
    ...(isDirty ? [`You have changes that are not committed. ${unseen} They stay as they are.`] : []),
    ...(isAhead ? [`What you have checked out has commits that ${base} lacks. ${unseen}`] : []),
  ];
}
