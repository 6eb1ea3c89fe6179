import { join } from "node:path";
import { textOf } from "../../files.js";
import type { Git } from "../../git/git.js";
import { type GitSettings, programsOff } from "../../git/settings.js";

/**
 * Settings that turn off the filters and hooks in a worktree's own config. `setup` may install some, which are the
 * worktree's code, and Drover's git has the driver's credentials.
 */
export async function setupProgramsOff(git: Git, commonDirectory: string): Promise<GitSettings> {
  const file = join(commonDirectory, "config");
  // The first is the clone's own include.
  if ((textOf(file).match(/\[\s*(filter|hook|include)/gi) ?? []).length <= 1) return [];
  const { stdout } = await git.attempt(["config", "--file", file, "--includes", "--list", "--name-only", "-z"], {
    mayFail: true,
  });
  return programsOff(stdout.toString().split("\0"));
}
