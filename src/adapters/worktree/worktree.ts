import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Captured, Worktree } from "../../driver/ports.js";
import { bytesOf, replaceFile, textOf } from "../../files.js";
import { GitError } from "../../git/errors.js";
import { secretsInFiles } from "../../workers/file-secrets.js";
import { Scrubber } from "../../workers/scrubber.js";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import { Capture } from "./capture.js";
import { copyInto } from "./copy.js";
import { ignoredSource } from "./ignored-source.js";
import { ensureCommonDirectory } from "./private-git-dir.js";
import { sparedByPatterns } from "./shared-exclude.js";
import { type Outset, type Snapshot, snapshot } from "./snapshot.js";
import { Spared } from "./spared.js";
import { SubmoduleCheckout } from "./submodule-checkout.js";
import { branchesAndStashes, ownCommits, readTraces } from "./traces.js";
import { raw } from "./tree-paths.js";
import { copyIndex, WorktreeGit } from "./worktree-git.js";

const MAX_READ_BYTES = 2 ** 20;
/** What a reset leaves in the git directory. `setup` may have made branches and submodules. */
const LASTING = ["modules", "common"];

/** What `copy` names, in the user's checkout at `root`. */
export interface CopyList {
  root: string;
  entries: string[];
}

/**
 * A linked worktree whose git directory lies beside it, not in the clone. So making one takes no lock, and one that is
 * half made is in nobody's way.
 */
export class GitWorktree implements Worktree {
  readonly path: string;
  private readonly git: WorktreeGit;
  /** Git's state as a worker is given it: files beside the git directory, where the worker's git does not change them. */
  private readonly given: Record<"index" | "config" | "tips", string>;

  constructor(
    clone: Clone,
    folder: string,
    private readonly copy: CopyList,
    private readonly contents: Contents | undefined,
  ) {
    this.git = new WorktreeGit(clone, folder);
    this.path = this.git.tree;
    this.given = { index: join(folder, "index"), config: join(folder, "config"), tips: join(folder, "tips") };
  }

  /** Makes a new worktree. */
  async create(sha: string, withCopies: boolean): Promise<void> {
    const spared = new Spared(this.git, () => ({ version: 1 }));
    await this.checkOut(sha);
    await this.checkOutSubmodules(sha);
    const { files, folders, ignored } = await copyInto(this.path, this.copy.root, withCopies ? this.copy.entries : []);
    spared.addCopies(files.map(raw), new Set(folders.map(raw)), ignored.map(raw));
    spared.hideFromGit();
    this.keepConfig();
    this.handOver();
  }

  /** Also undoes whatever a worker did to git's own state: a branch, a rebase, a lock, a setting. */
  async reset(sha: string): Promise<void> {
    const spared = this.spared();
    await this.checkOut(sha);
    spared.hideFromGit();
    await this.git.run("clean", "-ffdq");
    await this.checkOutSubmodules(sha);
    await spared.settle();
    this.handOver();
  }

  async adoptSetup(sha: string): Promise<void> {
    const spared = this.spared();
    this.keepConfig();
    await this.checkOut(sha);
    spared.showToGit();
    const [listing, ignored] = await Promise.all([
      this.git.withCopyOf(this.git.index, (git) => git.list()),
      this.git.records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
    ]);
    await spared.addMade(listing, ignored);
    spared.hideFromGit();
    this.handOver();
  }

  async read(file: string): Promise<string | undefined> {
    const path = join(this.path, file);
    const stats = existsSync(path) ? lstatSync(path) : undefined;
    if (!stats?.isFile() || stats.size > MAX_READ_BYTES) return undefined;
    return new Scrubber(process.env, secretsInFiles(this.path, this.copy.entries)).scrub(readFileSync(path, "utf8"));
  }

  async provide(file: string, text: string | null): Promise<void> {
    mkdirSync(dirname(join(this.path, file)), { recursive: true });
    if (text !== null) writeFileSync(join(this.path, file), text);
  }

  async ownCommits(): Promise<string[]> {
    return ownCommits(this.git);
  }

  async capture(start: string, message: string): Promise<Captured> {
    const { git, given } = this;
    // An earlier Drover wrote no tips. It wrote gitdir at each reset.
    const handedOver = [given.tips, join(git.directory, "gitdir")].find(existsSync);
    if (!handedOver || !existsSync(this.path)) return { head: start, leftOut: [] };
    const outset: Outset = {
      start,
      sinceMs: statSync(handedOver).mtimeMs,
      spared: this.spared(),
      contents: this.contents,
    };
    if (handedOver !== given.tips) outset.spared.save();
    this.mendGitDirectory(start);
    outset.spared.showToGit();
    const traces = readTraces(git);
    const earlier = textOf(given.tips).split("\n");
    const tips = traces.tips.filter(({ sha }) => !earlier.includes(sha));
    const captured = await new Capture(git, outset, await this.snapshot(outset), { ...traces, tips }, message).result();
    const ignored = await this.withIndex(given.index, start, (atStart) =>
      ignoredSource(atStart, outset, captured.head),
    );
    return ignored.length > 0 ? { ...captured, ignored } : captured;
  }

  /** A worker's index that is gone or damaged costs only the ignored files that it had added. */
  private snapshot(outset: Outset): Promise<Snapshot> {
    return this.withIndex(this.git.index, outset.start, async (git, rebuilt) => {
      const taken = await snapshot(git, outset);
      return rebuilt ? { ...taken, unstaged: false } : taken;
    });
  }

  /** Works on a copy of the index or, if it is gone or damaged, on one that is rebuilt from the commit `start`. */
  private async withIndex<T>(
    index: string,
    start: string,
    use: (git: WorktreeGit, rebuilt: boolean) => Promise<T>,
  ): Promise<T> {
    try {
      if (existsSync(index)) return await this.git.withCopyOf(index, (git) => use(git, false));
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
    }
    return this.git.withCopyOf(undefined, async (git) => {
      await git.run("read-tree", start);
      return use(git, true);
    });
  }

  private spared(): Spared {
    return new Spared(this.git, () => sparedByPatterns(this.git.common, this.copy.root, this.copy.entries));
  }

  /** Restores the tracked files, and git's own state. */
  private async checkOut(sha: string): Promise<void> {
    const { git, given, contents } = this;
    const variables = await contents?.largeFiles.download(contents.project, sha);
    for (const folder of [this.path, git.directory]) mkdirSync(folder, { recursive: true });
    const leftovers = readdirSync(git.directory).filter((name) => !LASTING.includes(name));
    for (const path of [join(this.path, ".git"), ...leftovers.map((name) => join(git.directory, name))]) {
      rmSync(path, { recursive: true, force: true });
    }
    writeFileSync(join(this.path, ".git"), `gitdir: ${git.directory}\n`);
    this.mendGitDirectory(sha);
    // Git adds to a log that exists, whatever its settings say.
    replaceFile(join(git.directory, "logs", "HEAD"), "");
    const readTree = (): Promise<void> => git.checkOut(sha, variables);
    if (existsSync(given.index)) copyIndex(given.index, git.index);
    await readTree().catch(() => {
      rmSync(git.index, { force: true });
      return readTree();
    });
    copyIndex(git.index, given.index);
  }

  private async checkOutSubmodules(sha: string): Promise<void> {
    const { clone, tree, directory, common } = this.git;
    if (!this.contents) return;
    const sinceMs = statSync(this.given.tips, { throwIfNoEntry: false })?.mtimeMs;
    const parent = { source: this.contents.project, sha, tree, directory, config: join(common, "config") };
    await new SubmoduleCheckout(clone, this.contents, sinceMs).within(parent);
  }

  /** Puts back what git cannot do without, and the settings that the worker was given. */
  private mendGitDirectory(head: string): void {
    const { clone, directory, common } = this.git;
    mkdirSync(directory, { recursive: true });
    ensureCommonDirectory(clone, common);
    const needed = { gitdir: join(this.path, ".git"), commondir: "common", HEAD: head };
    for (const [name, text] of Object.entries(needed)) {
      if (!textOf(join(directory, name))) writeFileSync(join(directory, name), `${text}\n`);
    }
    const config = bytesOf(this.given.config);
    if (config?.length) replaceFile(join(common, "config"), config);
    rmSync(join(directory, "config.worktree"), { force: true });
  }

  private keepConfig(): void {
    const config = bytesOf(join(this.git.common, "config"));
    if (config) replaceFile(this.given.config, config);
  }

  /** The branches and stashes that are there now are not the next worker's. The file's time is when that worker began. */
  private handOver(): void {
    const tips = branchesAndStashes(this.git).map(({ sha }) => sha);
    replaceFile(this.given.tips, tips.join("\n"));
  }
}
