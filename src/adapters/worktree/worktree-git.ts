import { randomUUID } from "node:crypto";
import { copyFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { GitError, type GitResult } from "../../git/errors.js";
import { Git, type GitOptions } from "../../git/git.js";
import { ownFilter } from "../../git/lfs.js";
import { withoutPersonalSettings } from "../../git/settings.js";
import type { Clone } from "../clone/clone.js";
import { setupProgramsOff } from "../clone/setup-programs.js";

export const GITLINK = "160000";
/** Git looks into a nested repository, as into any folder, once the index has an entry there. No file has this name. */
const OPENER = ".drover-looks-inside";

export interface IndexEntry {
  /** As `git ls-files -v` gives it: H is plain, S is skip-worktree, M is unmerged, and lower case is assume-unchanged. */
  tag: string;
  mode: string;
  id: string;
  path: string;
}

/** Its paths are raw. */
export interface Listing {
  entries: IndexEntry[];
  /** Entries whose files differ or are gone. */
  changed: string[];
  /** Files that are neither in the index nor ignored, those in nested repositories too. */
  untracked: string[];
  unreadableFolders: string[];
}

/** Drover's git in one worktree. */
export class WorktreeGit {
  readonly tree: string;
  readonly directory: string;
  readonly common: string;

  constructor(
    readonly clone: Clone,
    readonly folder: string,
    readonly index: string = join(folder, "git", "index"),
  ) {
    this.tree = join(folder, "tree");
    this.directory = join(folder, "git");
    this.common = join(this.directory, "common");
  }

  /** Works on a copy of an index, so that the work can be cut short and done again. */
  async withCopyOf<T>(index: string | undefined, use: (git: WorktreeGit) => Promise<T>): Promise<T> {
    const copy = new WorktreeGit(this.clone, this.folder, join(this.folder, `index-${randomUUID()}`));
    if (index) copyIndex(index, copy.index);
    try {
      return await use(copy);
    } finally {
      rmSync(copy.index, { force: true });
    }
  }

  async attempt(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const env = { ...options.env, GIT_DIR: this.directory, GIT_WORK_TREE: this.tree, GIT_INDEX_FILE: this.index };
    const { git } = this.clone;
    const settings = [...git.settings, ...(await setupProgramsOff(git, this.common)), ...ownFilter(git.directory)];
    return new Git(this.tree, settings, withoutPersonalSettings(process.env)).attempt(args, { ...options, env });
  }

  async run(...args: string[]): Promise<string> {
    return (await this.succeed(args)).stdout.toString().trimEnd();
  }

  /** Makes the index and its files those of the commit. The `variables` are for the LFS filter. */
  async checkOut(sha: string, variables: Record<string, string> | undefined): Promise<void> {
    await this.succeed(["read-tree", "--reset", "-u", "--no-recurse-submodules", sha], { env: variables });
  }

  /** The raw output of a command with `-z`. */
  async records(...args: string[]): Promise<string[]> {
    return recordsOf(await this.succeed(args));
  }

  /** It gives what git warned of. */
  async updateIndex(options: string[], records: string[]): Promise<string> {
    if (records.length === 0) return "";
    const input = Buffer.from(`${records.join("\0")}\0`, "latin1");
    const source = options.includes("--index-info") ? [] : ["--stdin"];
    return (await this.succeed(["update-index", "-z", ...options, ...source], { input })).stderr;
  }

  /**
   * Only for a copy of the index: it leaves an entry with no file, and so among the `changed`, in each nested repository.
   * One that is `closed` is passed over.
   */
  async list(closed: (folder: string) => boolean = () => false, opened: string[] = []): Promise<Listing> {
    const result = await this.succeed(["ls-files", "-zv", "--stage", "--modified", "--others", "--exclude-standard"]);
    const unreadable = result.stderr.matchAll(/^warning: could not open directory '(.*)': Permission denied$/gm);
    const unreadableFolders = [...unreadable].map(([, folder = ""]) => folder);
    const listing: Listing = { entries: [], changed: [], untracked: [], unreadableFolders };
    const nested: string[] = [];
    for (const record of recordsOf(result)) {
      const [, tag = "", mode = "", id = "", path = ""] = /^(\w) (\d+) (\w+) \d\t(.*)$/s.exec(record) ?? [];
      if (tag.toUpperCase() === "C") listing.changed.push(path);
      else if (tag) listing.entries.push({ tag, mode, id, path });
      else if (record.endsWith("/")) nested.push(record.slice(2, -1));
      else listing.untracked.push(record.slice(2));
    }
    const unopened = nested.filter((folder) => !closed(folder));
    if (unopened.every((folder) => opened.includes(folder))) {
      return { ...listing, unreadableFolders: [...unreadableFolders, ...unopened] };
    }
    const openers = unopened.map((folder) => `100644 ${this.clone.emptyTree}\t${folder}/${OPENER}`);
    await this.updateIndex(["--index-info"], openers);
    return this.list(closed, [...opened, ...unopened]);
  }

  private async succeed(args: string[], options?: GitOptions): Promise<GitResult> {
    const result = await this.attempt(args, options);
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result;
  }
}

export function isOpener(path: string): boolean {
  return path.endsWith(`/${OPENER}`);
}

/** The copy is no newer than the original: git trusts the times of only those files that are older than the index. */
export function copyIndex(from: string, to: string): void {
  const seconds = Math.floor(statSync(from).mtimeMs / 1000);
  copyFileSync(from, `${to}.draft`);
  utimesSync(`${to}.draft`, seconds, seconds);
  renameSync(`${to}.draft`, to);
}

function recordsOf({ stdout }: GitResult): string[] {
  return stdout.toString("latin1").split("\0").slice(0, -1);
}
