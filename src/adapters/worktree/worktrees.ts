import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Worktree, Worktrees } from "../../driver/ports.js";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import { removeTree } from "../host/remove-tree.js";
import { MendingWorktree } from "./mending-worktree.js";
import { dropSharedExclude } from "./shared-exclude.js";

export class GitWorktrees implements Worktrees {
  /** `copy` names the files of the user's working tree at `root` that each worktree needs. Without `contents`, nothing is downloaded. */
  constructor(
    private readonly clone: Clone,
    private readonly runs: string,
    private readonly root: string,
    private readonly copy: string[],
    private readonly contents?: Contents,
  ) {}

  async create(run: string, name: string, sha: string, untrusted = false): Promise<Worktree> {
    await this.remove(run, name);
    dropSharedExclude(this.clone, this.runs);
    const worktree = this.at(join(this.runs, run, name));
    await worktree.create(sha, !untrusted);
    return worktree;
  }

  find(run: string, name: string): Worktree | undefined {
    const folder = join(this.runs, run, name);
    return existsSync(folder) ? this.at(folder) : undefined;
  }

  remove(run: string, name: string): Promise<void> {
    return removeTree(join(this.runs, run, name));
  }

  private at(folder: string): MendingWorktree {
    return new MendingWorktree(this.clone, folder, { root: this.root, entries: this.copy }, this.contents);
  }
}
