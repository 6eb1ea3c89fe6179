import type { Git } from "../../git/git.js";
import type { Diff } from "./admission.js";

/** What the commit `head` changes since it left `base`. It is incomplete if git cannot tell, as in a shallow clone. */
export async function diffSince(git: Git, base: string, head: string): Promise<Diff> {
  const meeting = await git.attempt(["merge-base", "--all", "--end-of-options", base, head]);
  const starts = meeting.stdout.toString().split("\n").filter(Boolean);
  // A history can be built to have several merge bases, and to look harmless from one of them.
  const paths = new Set<string>();
  for (const start of starts) {
    const flags = ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
    const names = await git.run(["diff-tree", ...flags, "--end-of-options", start, head]);
    for (const path of names.split("\0").filter(Boolean)) paths.add(path);
  }
  return { paths: [...paths], complete: starts.length > 0 };
}
