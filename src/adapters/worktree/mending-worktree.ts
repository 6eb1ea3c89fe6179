import { createHash, randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { asDiskFull, diskFull, ranOutOfSpace } from "../../disk.js";
import type { Captured, Warmth } from "../../driver/ports.js";
import { bytesOf, namesIn, replaceFile, textOf } from "../../files.js";
import { GitError, type GitResult } from "../../git/errors.js";
import type { Clone } from "../clone/clone.js";
import { suggestsDamage } from "../clone/clone-git.js";
import { damagedFilesIn } from "../clone/clone-layout.js";
import type { Contents } from "../clone/contents.js";
import { removeDamagedRefs } from "../clone/damaged-refs.js";
import { ensureCommonDirectory } from "./private-git-dir.js";
import { readTraces } from "./traces.js";
import { type CopyList, GitWorktree } from "./worktree.js";
import { WorktreeGit } from "./worktree-git.js";

const HEAD = /^([\da-f]{40}|[\da-f]{64}|ref: refs\/.+)\n$/;
/** Reads each object, since git takes a file that is cut short for an object that it has. */
const READ_ALL = ["rev-list", "--objects", "--verify-objects", "--quiet"];

/** A worktree whose files can still be saved after git's own records of it, or the clone's objects, were damaged. */
export class MendingWorktree extends GitWorktree {
  private readonly records: WorktreeGit;

  constructor(clone: Clone, folder: string, copy: CopyList, contents: Contents | undefined) {
    super(clone, folder, copy, contents);
    this.records = new WorktreeGit(clone, folder);
  }

  override create(sha: string, withCopies: boolean): Promise<void> {
    return this.mending(() => super.create(sha, withCopies));
  }

  override renew(sha: string): Promise<void> {
    return this.mending(() => super.renew(sha), false);
  }

  override rewarm(sha: string, warmth: Warmth): Promise<boolean> {
    return this.mending(() => super.rewarm(sha, warmth), false);
  }

  override reset(sha: string): Promise<void> {
    return this.mending(() => super.reset(sha));
  }

  override adoptSetup(sha: string): Promise<void> {
    return this.mending(() => super.adoptSetup(sha));
  }

  override capture(start: string, message: string): Promise<Captured> {
    if (!existsSync(this.path)) return super.capture(start, message);
    return this.mending(async (metDamage) => {
      // Without `tips` and `gitdir` the worktree would pass for half made. `spared.json` shows that it was whole.
      const { folder } = this.records;
      const has = (name: string): boolean => existsSync(join(folder, name));
      if (!has("tips") && !has("git/gitdir") && has("spared.json")) replaceFile(join(folder, "tips"), "");
      await this.restoreHead(start, metDamage);
      if (metDamage) await this.dropLostCommits(start);
      // Without an index, every file is read and stored again.
      if (metDamage || !this.hasWholeIndex()) rmSync(this.records.index, { force: true });
      const captured = await super.capture(start, message);
      const made = [captured.head, ...captured.leftOut.flatMap(({ sha }) => sha ?? [])].filter((sha) => sha !== start);
      if (made.length > 0) await this.records.run(...READ_ALL, ...made, "--not", start, "--");
      return captured;
    });
  }

  /** Runs `work`; and once more, with the clone mended, if it met damage. */
  private async mending<T>(work: (metDamage: boolean) => Promise<T>, needsRecords = true): Promise<T> {
    const { clone } = this.records;
    for (let metDamage = false; ; metDamage = true) {
      try {
        if (needsRecords) this.restoreLayout(metDamage);
        return await work(metDamage);
      } catch (error) {
        const said = error instanceof GitError ? error.result.stderr : "";
        if (ranOutOfSpace(this.path, undefined, said)) throw diskFull(this.path, "failure", { cause: error });
        const isSuspect = suggestsDamage(said) || damagedFilesIn(clone.git.directory).length > 0;
        if (metDamage || !isSuspect) throw asDiskFull(error) ?? error;
        await clone.mend();
      }
    }
  }

  /** Puts back what the git directory lacks of a new one's. The worker's own branches and stash stay. */
  private restoreLayout(metDamage: boolean): void {
    const { clone, folder, directory, common } = this.records;
    if (!existsSync(this.path)) return;
    if (damagedFilesIn(folder).includes("config")) rmSync(join(folder, "config"), { force: true });
    if (textOf(join(directory, "commondir")) !== "common\n") replaceFile(join(directory, "commondir"), "common\n");
    const damaged = damagedFilesIn(common);
    if (damaged.length > 0 || !["objects", "personal", "refs"].every((name) => existsSync(join(common, name)))) {
      const fresh = `${common}-${randomUUID()}`;
      ensureCommonDirectory(clone, fresh);
      mkdirSync(common, { recursive: true });
      for (const name of namesIn(fresh)) {
        if (damaged.includes(name) || !lstatSync(join(common, name), { throwIfNoEntry: false }))
          renameSync(join(fresh, name), join(common, name));
      }
      rmSync(fresh, { recursive: true, force: true });
    }
    if (!metDamage) return;
    // What the worker fetched may have gone with the clone's objects.
    rmSync(join(common, "refs", "remotes"), { recursive: true, force: true });
    removeDamagedRefs(common);
  }

  /** If the worker's commits cannot be read, HEAD goes back to `start`. The files that they wrote stay. */
  private async restoreHead(start: string, metDamage: boolean): Promise<void> {
    const path = join(this.records.directory, "HEAD");
    const text = textOf(path);
    if (text === `${start}\n`) return;
    if (HEAD.test(text)) {
      const walk = await this.walk("HEAD", start);
      // A branch with no commit yet is no damage.
      if (walk.exitCode === 0 || (!metDamage && /bad revision|unknown revision/.test(walk.stderr))) return;
      if (!metDamage) throw new GitError(READ_ALL, walk);
    }
    replaceFile(path, `${start}\n`);
  }

  /** A side branch or a stash whose objects are gone cannot be kept. Those that are whole stay, as branches. */
  private async dropLostCommits(start: string): Promise<void> {
    const { directory, common } = this.records;
    const { tips } = readTraces(this.records);
    const whole: string[] = [];
    for (const { sha } of tips) if ((await this.walk(sha, start)).exitCode === 0) whole.push(sha);
    if (whole.length === tips.length) return;
    replaceFile(join(directory, "HEAD"), `${await this.records.run("rev-parse", "HEAD")}\n`);
    const branches = namesIn(join(common, "refs", "heads")).filter((name) => name !== "saved");
    const traces = [
      ...["logs", "refs/stash", ...branches.map((name) => `refs/heads/${name}`)].map((name) => join(common, name)),
      ...["logs", "rebase-merge", "rebase-apply", "MERGE_AUTOSTASH"].map((name) => join(directory, name)),
    ];
    for (const path of traces) rmSync(path, { recursive: true, force: true });
    for (const sha of whole) replaceFile(join(common, "refs", "heads", `found-${sha}`), `${sha}\n`);
  }

  private walk(tip: string, start: string): Promise<GitResult> {
    return this.records.attempt([...READ_ALL, tip, "--not", start, "--"]);
  }

  /** Git does not compare an index with its checksum, and may misread one that is cut short. */
  private hasWholeIndex(): boolean {
    const index = bytesOf(this.records.index);
    const checksumBytes = this.records.clone.emptyTree.length / 2;
    if (!index || index.length <= checksumBytes) return false;
    const checksum = index.subarray(-checksumBytes);
    // With index.skipHash, git writes zeros.
    if (checksum.every((byte) => byte === 0)) return true;
    const hash = createHash(checksumBytes === 20 ? "sha1" : "sha256").update(index.subarray(0, -checksumBytes));
    return hash.digest().equals(checksum);
  }
}
