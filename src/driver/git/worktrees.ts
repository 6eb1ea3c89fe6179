import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { DroverError } from "../../errors.js";
import type { Worktree, Worktrees } from "../ports.js";
import { removeTree } from "../remove-tree.js";
import type { Clone } from "./clone.js";
import { exclude, GitWorktree } from "./worktree.js";

export class GitWorktrees implements Worktrees {
  /** `copy` names the files of the user's working tree at `root` that each worktree needs. */
  constructor(
    private readonly clone: Clone,
    private readonly runs: string,
    private readonly root: string,
    private readonly copy: string[],
  ) {}

  async create(run: string, name: string, sha: string, untrusted = false): Promise<Worktree> {
    await this.remove(run, name);
    const worktree = new GitWorktree(this.clone, join(this.runs, run, name), this.copy);
    await worktree.reset(sha);
    exclude(this.clone, this.copy);
    for (const file of untrusted ? [] : this.copy) {
      const source = join(this.root, file);
      if (!existsSync(source)) {
        throw new DroverError(
          "failure",
          `"copy" in drover.yaml names ${file}, which is not in ${this.root}.`,
          "Create it, or take it off the list.",
        );
      }
      await cp(source, join(worktree.path, file), { recursive: true, dereference: true, force: false });
    }
    return worktree;
  }

  find(run: string, name: string): Worktree | undefined {
    const folder = join(this.runs, run, name);
    return existsSync(folder) ? new GitWorktree(this.clone, folder, this.copy) : undefined;
  }

  remove(run: string, name: string): Promise<void> {
    return removeTree(join(this.runs, run, name));
  }
}
