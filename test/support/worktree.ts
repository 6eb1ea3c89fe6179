import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { openClone } from "../../src/adapters/clone/clone.js";
import { GitWorktrees } from "../../src/adapters/worktree/worktrees.js";
import { findCheckout, remoteOf } from "../../src/git/checkout.js";
import { git, scratch } from "./repository.js";

const PRELUDE = `
export GIT_EDITOR=true GIT_CONFIG_GLOBAL=/dev/null GIT_ALLOW_PROTOCOL=file
export GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@example.com
save() { git add -A; git commit -q --allow-empty -m "\${1:-Work}"; }
`;

/** Runs a script, in which `save` commits everything. */
export function shell(cwd: string, script: string) {
  return execFileSync("sh", ["-ec", PRELUDE + script], { cwd, encoding: "utf8", stdio: "pipe" });
}

/** Drover's real clone and worktrees, for a checkout that the script fills. */
export async function worktreesOf(script: string, copy: string[] = []) {
  const [root, home] = [scratch(), scratch()];
  shell(root, `git init -q -b main; ${script}`);
  const checkout = await findCheckout(root);
  const clone = await openClone(home, checkout, remoteOf(checkout), () => {});
  await clone.online.run(["fetch", "origin"]);
  const inClone = (...args: string[]) => git(clone.git.directory, ...args);
  return {
    root,
    home,
    clone,
    inClone,
    start: git(root, "rev-parse", "HEAD"),
    worktrees: new GitWorktrees(clone, join(home, "runs"), root, copy),
    /** As "A path", one for each file. */
    changes: (from: string, to: string) =>
      inClone("diff-tree", "-r", "--name-status", from, to).replaceAll("\t", " ").split("\n").filter(Boolean),
  };
}
