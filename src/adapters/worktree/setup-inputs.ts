import { lstatSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { shortDigest } from "../../digest.js";
import type { Git } from "../../git/git.js";
import { coveredBy } from "../../guards/globs.js";
import type { CopyList } from "./worktree.js";
import { GITLINK } from "./worktree-git.js";

const REMEMBERED = 64;

/** What a run of `setup` is taken to depend on: the files of `setupWhen`, the submodules' commits, and what `copy` names. */
export class SetupInputs {
  private readonly recent = new Map<string, string>();

  constructor(
    private readonly git: Git,
    private readonly copy: CopyList,
  ) {}

  async digest(sha: string, globs: string[]): Promise<string> {
    const { root, entries } = this.copy;
    const copies = entries.flatMap((entry) => stampsOf(join(root, entry), true));
    return shortDigest(JSON.stringify([await this.tracked(sha, globs), copies]), 24);
  }

  private async tracked(sha: string, globs: string[]): Promise<string> {
    const key = JSON.stringify([sha, globs]);
    const known = this.recent.get(key);
    if (known) return known;
    const isNamed = coveredBy(globs);
    const records = (await this.git.run(["ls-tree", "-rz", sha])).split("\0").slice(0, -1);
    const inputs = records.filter((one) => one.startsWith(GITLINK) || isNamed(one.slice(one.indexOf("\t") + 1)));
    const digest = shortDigest(inputs.join("\0"), 24);
    for (const old of [...this.recent.keys()].slice(0, -REMEMBERED)) this.recent.delete(old);
    this.recent.set(key, digest);
    return digest;
  }
}

/** As in the copying, a link to a folder is followed only if `copy` names the link itself. */
function stampsOf(path: string, isNamed = false): string[] {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return [[path, stats.size, stats.mode, stats.mtimeMs].join(" ")];
    if (!isNamed && lstatSync(path).isSymbolicLink()) return [path];
    return [path, ...readdirSync(path).flatMap((name) => stampsOf(join(path, name)))];
  } catch (error) {
    return [`${path} ${(error as NodeJS.ErrnoException).code}`];
  }
}
