import { existsSync, lstatSync, mkdirSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Pool, Worktree, Worktrees } from "../../driver/ports.js";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import { removeTree } from "../host/remove-tree.js";
import { KeptSetup } from "./kept-setup.js";
import { MendingWorktree } from "./mending-worktree.js";
import { SetupInputs } from "./setup-inputs.js";
import { dropSharedExclude } from "./shared-exclude.js";
import { Shelf } from "./shelf.js";
import type { CopyList } from "./worktree.js";

/** A run's worktree is at `runs/<run>/<name>`. For one that can outlive the run, that is a link to the shelf. */
export class GitWorktrees implements Worktrees {
  private readonly copy: CopyList;
  private readonly shelf: Shelf;
  private readonly inputs: SetupInputs;

  /** `copy` names the files of the user's working tree at `root` that each worktree needs. Without `contents`, nothing is downloaded. */
  constructor(
    private readonly clone: Clone,
    private readonly runs: string,
    root: string,
    copy: string[],
    private readonly contents?: Contents,
  ) {
    this.copy = { root, entries: copy };
    this.shelf = new Shelf(runs);
    this.inputs = new SetupInputs(clone.git, this.copy);
  }

  async create(run: string, name: string, sha: string, untrusted = false, pool?: Pool): Promise<Worktree> {
    await this.remove(run, name);
    dropSharedExclude(this.clone, this.runs);
    if (pool) this.link(run, name, () => this.shelf.add(run, pool));
    const worktree = this.at(run, name);
    await worktree.create(sha, !untrusted);
    return worktree;
  }

  find(run: string, name: string): Worktree | undefined {
    return existsSync(join(this.runs, run, name)) ? this.at(run, name) : undefined;
  }

  async remove(run: string, name: string): Promise<void> {
    const shelved = this.shelved(run, name);
    await removeTree(join(this.runs, run, name));
    if (shelved) await this.shelf.remove(shelved);
  }

  async rename(run: string, from: string, to: string): Promise<void> {
    await this.remove(run, to);
    if (this.find(run, from)) renameSync(join(this.runs, run, from), join(this.runs, run, to));
  }

  setupInputs(sha: string, globs: string[]): Promise<string> {
    return this.inputs.digest(sha, globs);
  }

  async claim(run: string, name: string, pool: Pool): Promise<number | undefined> {
    await this.remove(run, name);
    const folder = this.link(run, name, () => this.shelf.claim(run, pool));
    return folder === undefined ? undefined : new KeptSetup(folder).warmth?.lane;
  }

  release(run: string): Promise<void> {
    return this.shelf.release(run);
  }

  emptyPools(): Promise<number> {
    return this.shelf.empty();
  }

  /** The run's folder comes first: the shelf sweeps away what a run without one has. */
  private link(run: string, name: string, take: () => string | undefined): string | undefined {
    const path = join(this.runs, run, name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const folder = take();
    if (folder) symlinkSync(folder, path);
    return folder;
  }

  private shelved(run: string, name: string): string | undefined {
    const path = join(this.runs, run, name);
    const folder = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
    return folder && this.shelf.isHeldBy(run, folder) ? folder : undefined;
  }

  private at(run: string, name: string): MendingWorktree {
    const folder = this.shelved(run, name) ?? join(this.runs, run, name);
    return new MendingWorktree(this.clone, folder, this.copy, this.contents);
  }
}
