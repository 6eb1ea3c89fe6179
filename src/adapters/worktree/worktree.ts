import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shortDigest } from "../../digest.js";
import type { Captured, Warmth, Worktree } from "../../driver/ports.js";
import { bytesOf, ensureFile, namesIn, replaceFile, textOf } from "../../files.js";
import { GitError } from "../../git/errors.js";
import { secretsInFiles } from "../../workers/file-secrets.js";
import { Scrubber } from "../../workers/scrubber.js";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import { gitFilesAt } from "../clone/git-files.js";
import { removeTree } from "../host/remove-tree.js";
import { Capture } from "./capture.js";
import { copyInto } from "./copy.js";
import { ignoredSource, MOST_NAMED } from "./ignored-source.js";
import { KEPT_SETUP, KeptSetup } from "./kept-setup.js";
import { Mark } from "./mark.js";
import { ensureCommonDirectory } from "./private-git-dir.js";
import { copyRefs, FETCHED, SAVED } from "./private-refs.js";
import { removeTouched, removeUntracked, type Staying } from "./scrub.js";
import { sparedByPatterns } from "./shared-exclude.js";
import { type Outset, type Snapshot, snapshot } from "./snapshot.js";
import { Spared } from "./spared.js";
import { SubmoduleCheckout } from "./submodule-checkout.js";
import { branchesAndStashes, ownCommits, readTraces, type Traces } from "./traces.js";
import { raw } from "./tree-paths.js";
import { copyIndex, GITLINK, WorktreeGit } from "./worktree-git.js";

const MAX_READ_BYTES = 2 ** 20;
/** What a reset leaves in the git directory. `setup` may have made branches and submodules. */
const LASTING = ["modules", "common"];
const RENEWED = "renewed";
/** What a renewal leaves in the worktree's folder. */
const OUTLASTING = ["tree", "index", RENEWED, KEPT_SETUP];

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
  /** When the files were last as in a new worktree. Its note says by which rules git wrote them. */
  private readonly renewed: Mark;
  /** When the files were last reset. Its note is the commit. */
  private readonly restored: Mark;
  private readonly kept: KeptSetup;

  constructor(
    clone: Clone,
    folder: string,
    private readonly copy: CopyList,
    private readonly contents: Contents | undefined,
  ) {
    this.git = new WorktreeGit(clone, folder);
    this.path = this.git.tree;
    this.given = { index: join(folder, "index"), config: join(folder, "config"), tips: join(folder, "tips") };
    this.renewed = new Mark(join(folder, RENEWED), this.path);
    this.restored = new Mark(join(folder, "restored"), this.path);
    this.kept = new KeptSetup(folder);
  }

  /** Makes a new worktree. */
  async create(sha: string, withCopies: boolean): Promise<void> {
    await this.checkOut(sha);
    await this.furnish(sha, withCopies);
  }

  async renew(sha: string): Promise<void> {
    this.kept.drop();
    const { hasSubmodules } = await gitFilesAt(this.git.clone.git, sha);
    if (hasSubmodules || !(await this.scrub(sha, new Map()))) {
      this.renewed.clear();
      await this.clearFolder([]);
      await this.checkOut(sha);
    }
    await this.furnish(sha, true);
  }

  async keepSetup(warmth: Warmth): Promise<void> {
    await this.kept.save(await this.untrackedRoots(true), warmth);
  }

  async rewarm(sha: string, { inputs, lane }: Warmth): Promise<boolean> {
    const { warmth } = this.kept;
    const made = warmth?.inputs === inputs && warmth.lane === lane ? await this.kept.intact() : undefined;
    if (!made || !(await this.scrub(sha, made))) return false;
    this.spared().hideFromGit();
    await this.markAsNew(sha);
    return true;
  }

  /** Also undoes whatever a worker did to git's own state: a branch, a rebase, a lock, a setting. */
  async reset(sha: string): Promise<void> {
    const spared = this.spared();
    if (await this.isUntouched(sha)) {
      this.restoreGitState(sha);
      spared.hideFromGit();
      return this.handOver();
    }
    await this.checkOut(sha);
    spared.hideFromGit();
    await this.git.run("clean", "-ffdq");
    await this.checkOutSubmodules(sha);
    await spared.settle();
    await this.restored.set(sha);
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
    await this.restored.set(sha);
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
    // The worker may have ended on a `saved/` branch, with commits of its own.
    this.mendGitDirectory(start, FETCHED);
    outset.spared.showToGit();
    const traces = readTraces(git);
    const earlier = textOf(given.tips).split("\n");
    const tips = traces.tips.filter(({ sha }) => !earlier.includes(sha));
    if (tips.length === 0 && (await this.isAsGiven(start, traces))) return { head: start, leftOut: [] };
    const files = await this.snapshot(outset);
    const captured = await new Capture(git, outset, files, { ...traces, tips }, message).result();
    const hidden = await this.withIndex(given.index, start, (atStart) => ignoredSource(atStart, outset, captured.head));
    const ignored = [...hidden, ...files.forced].slice(0, MOST_NAMED);
    return ignored.length > 0 ? { ...captured, ignored } : captured;
  }

  /** Whether the worker has changed no file, and has neither staged, committed nor begun anything. */
  private async isAsGiven(start: string, { head, stopped }: Traces): Promise<boolean> {
    const given = bytesOf(this.given.index);
    if (head !== start || stopped || !given || !bytesOf(this.git.index)?.equals(given)) return false;
    return this.isUntouched(start);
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

  /** Gives a bare checkout all else that a new worktree has. */
  private async furnish(sha: string, withCopies: boolean): Promise<void> {
    const spared = new Spared(this.git, () => ({ version: 1 }));
    await this.checkOutSubmodules(sha);
    const { files, folders, ignored } = await copyInto(this.path, this.copy.root, withCopies ? this.copy.entries : []);
    spared.addCopies(files.map(raw), new Set(folders.map(raw)), ignored.map(raw));
    spared.hideFromGit();
    this.keepConfig();
    await this.markAsNew(sha);
  }

  private async markAsNew(sha: string): Promise<void> {
    await Promise.all([this.renewed.set(await this.rulesAt(sha)), this.restored.set(sha)]);
    this.handOver();
  }

  /** A file that is the same in two commits is still written otherwise if these differ. */
  private async rulesAt(sha: string): Promise<string> {
    const { attributes, lfsconfig, hasSubmodules } = await gitFilesAt(this.git.clone.git, sha);
    return shortDigest(JSON.stringify([[...attributes], lfsconfig, hasSubmodules]), 24);
  }

  /**
   * Leaves the commit's files and what is `staying`, and no other trace of earlier use. False if only a new checkout
   * can do that.
   */
  private async scrub(sha: string, staying: Staying): Promise<boolean> {
    const top = lstatSync(this.path, { throwIfNoEntry: false });
    if (!top?.isDirectory() || this.renewed.note !== (await this.rulesAt(sha))) return false;
    const touched = await this.renewed.touched();
    if (!touched) return false;
    await this.clearFolder(OUTLASTING);
    if (this.kept.warmth) this.kept.restore();
    const sample = join(this.git.folder, "sample");
    mkdirSync(sample);
    try {
      if (!removeTouched(this.path, touched, staying, statSync(sample).mode)) return false;
      await this.checkOut(sha);
      const { hasSubmodules } = await gitFilesAt(this.git.clone.git, sha);
      return removeUntracked(this.path, await this.untrackedRoots(hasSubmodules), staying);
    } catch (error) {
      if (error instanceof GitError || (error as NodeJS.ErrnoException).syscall) return false;
      throw error;
    }
  }

  /** First go the records by which a successor would take the files for an agent's work. */
  private async clearFolder(except: string[]): Promise<void> {
    const { folder } = this.git;
    for (const name of new Set(["spared.json", "git", "tips", ...namesIn(folder)]))
      if (!except.includes(name)) await removeTree(join(folder, name));
  }

  /** The outermost files and folders that are not the commit's own, ignored or not. */
  private async untrackedRoots(withSubmodules: boolean): Promise<string[]> {
    const others = await this.git.records("ls-files", "-z", "--others", "--directory");
    const entries = withSubmodules ? await this.git.records("ls-files", "-z", "--stage") : [];
    const links = entries.flatMap((entry) => (entry.startsWith(GITLINK) ? entry.slice(entry.indexOf("\t") + 1) : []));
    return [...others.map((path) => path.replace(/\/$/, "")), ...links];
  }

  /** Whether the files are as the last reset left them. A submodule has a state of its own, which that does not cover. */
  private async isUntouched(sha: string): Promise<boolean> {
    if (this.restored.note !== sha || !existsSync(this.given.index)) return false;
    if ((await gitFilesAt(this.git.clone.git, sha)).hasSubmodules) return false;
    return this.restored.isUntouched();
  }

  /** Restores the tracked files, and git's own state. */
  private async checkOut(sha: string): Promise<void> {
    const { git, given, contents } = this;
    const variables = await contents?.largeFiles.download(contents.project, sha);
    this.restored.clear();
    this.restoreGitState(sha);
    const readTree = (): Promise<void> => git.checkOut(sha, variables);
    await readTree().catch(() => {
      rmSync(git.index, { force: true });
      return readTree();
    });
    copyIndex(git.index, given.index);
  }

  private restoreGitState(sha: string): void {
    const { git, given } = this;
    for (const folder of [this.path, git.directory]) mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(git.directory))
      if (!LASTING.includes(name)) rmSync(join(git.directory, name), { recursive: true, force: true });
    const [link, text] = [join(this.path, ".git"), `gitdir: ${git.directory}\n`];
    if (!lstatSync(link, { throwIfNoEntry: false })?.isFile() || textOf(link) !== text) {
      rmSync(link, { recursive: true, force: true });
      writeFileSync(link, text);
    }
    this.mendGitDirectory(sha, [...FETCHED, SAVED]);
    // Git adds to a log that exists, whatever its settings say.
    replaceFile(join(git.directory, "logs", "HEAD"), "");
    if (existsSync(given.index)) copyIndex(given.index, git.index);
  }

  private async checkOutSubmodules(sha: string): Promise<void> {
    const { clone, tree, directory, common } = this.git;
    if (!this.contents) return;
    const sinceMs = statSync(this.given.tips, { throwIfNoEntry: false })?.mtimeMs;
    const parent = { source: this.contents.project, sha, tree, directory, config: join(common, "config") };
    await new SubmoduleCheckout(clone, this.contents, sinceMs).within(parent);
  }

  /** Puts back what git cannot do without, the settings that the worker was given, and the clone's `refs`. */
  private mendGitDirectory(head: string, refs: string[]): void {
    const { clone, directory, common } = this.git;
    mkdirSync(directory, { recursive: true });
    ensureCommonDirectory(clone, common);
    copyRefs(clone, common, refs);
    const needed = { gitdir: join(this.path, ".git"), commondir: "common", HEAD: head };
    for (const [name, text] of Object.entries(needed)) {
      if (!textOf(join(directory, name))) writeFileSync(join(directory, name), `${text}\n`);
    }
    const config = bytesOf(this.given.config);
    if (config?.length) ensureFile(join(common, "config"), config);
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
