import { randomUUID } from "node:crypto";
import { constants, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { diskFull } from "../../disk.js";
import { CredentialsError, DroverError } from "../../errors.js";
import { type Checkout, type RemoteAddress, settingOf } from "../../git/checkout.js";
import { Git, withoutCredentials } from "../../git/git.js";
import { hasGitLfs, isStored, objectPath, pointersAmong, storeOf } from "../../git/lfs.js";
import { RefusedContentError } from "../../journal/errors.js";
import type { Pointer } from "../../lfs-pointer.js";
import type { Clone } from "./clone.js";
import { gitFilesAt, usesLfs } from "./git-files.js";
import type { Source } from "./source.js";

const SILENCE_MS = 10 * 60_000;
const REMEMBERED = 16;
const IDS_AT_ONCE = 500;
const PROGRESS = /^((Down|Up)loading LFS objects:|fetch: |$)/;
const REFUSED_LOGIN = /Authorization error|Authentication required|credentials|Permission denied|Host key verif/i;
const NO_SERVER = /Repository or object not found|git-lfs-authenticate|Not Implemented|(HTTP |\[)(405|501)\b/i;
const REFUSED_OBJECT = /missing object|does not exist|(HTTP |\[)(404|41[03]|422|507)\b|too large|quota|exceed/i;

/** The server answered, and will answer the same again. */
interface Refusal {
  hasNoServer: boolean;
  why: string;
}

/** Moves LFS objects between the remotes and the clone, which holds them for every worktree and submodule. */
export class LargeFiles {
  private readonly oneDownload = pLimit(1);
  private readonly checkedOut = new Map<string, { stored: Pointer[]; variables: Record<string, string> }>();
  private readonly directory: string;

  constructor(
    clone: Clone,
    private readonly checkout: Checkout,
    private readonly note: (text: string) => void,
  ) {
    this.directory = clone.git.directory;
  }

  /** Brings in the objects of a commit that is about to be checked out. It gives the variables for that checkout's filter. */
  async download(source: Source, sha: string): Promise<Record<string, string>> {
    if (!usesLfs(await gitFilesAt(source.git, sha)) || !hasGitLfs()) return {};
    mkdirSync(storeOf(this.directory), { recursive: true });
    return this.oneDownload(async () => {
      const known = this.checkedOut.get(sha);
      // A worker's `git lfs prune` can take objects away.
      if (known?.stored.every((pointer) => isStored(this.directory, pointer))) return known.variables;
      const listing = await source.git.run(["ls-tree", "-r", "--object-only", sha]);
      const pointers = [...(await pointersAmong(source.git, listing.split("\n"))).values()];
      const variables = await this.downloadChosen(source, sha, pointers);
      for (const old of [...this.checkedOut.keys()].slice(0, -REMEMBERED)) this.checkedOut.delete(old);
      this.checkedOut.set(sha, { stored: pointers.filter((pointer) => isStored(this.directory, pointer)), variables });
      return variables;
    });
  }

  /** Sends to one of the source's remotes the objects that `commits` bring. Those are arguments for `git rev-list`. */
  async upload(source: Source, remote: RemoteAddress, commits: string[]): Promise<void> {
    const listing = await source.git.run(["rev-list", "--objects", "--no-object-names", ...commits, "--"]);
    const pointers = await pointersAmong(source.git, listing.split("\n").filter(Boolean));
    const absent = [...pointers].filter(([, pointer]) => !isStored(this.directory, pointer));
    if (absent.length > 0) {
      // They are from another machine's work, or from an old version of a file.
      const input = absent.map(([id]) => `100644 blob ${id}\t${id}\n`).join("");
      const tree = await source.git.run(["mktree"], { input });
      const sha = await source.git.run(["commit-tree", "--no-gpg-sign", "-m", "LFS objects", tree]);
      const lacking = await this.obtain(source, sha, [...pointers.values()], ["--include=", "--exclude="]);
      if (lacking) throw new RefusedContentError(`An LFS pointer names an object that cannot be found: ${lacking}`);
    }
    const ids = [...new Set([...pointers.values()].map(({ oid }) => oid))];
    for (let at = 0; at < ids.length; at += IDS_AT_ONCE) {
      const push = ["push", "--object-id", "origin", ...ids.slice(at, at + IDS_AT_ONCE)];
      let refusal = await this.lfs(source, remote, push);
      // A bare repository behind plain ssh can hold branches, and no LFS object.
      if (refusal?.hasNoServer && remote === source.work) refusal = await this.lfs(source, source.remote, push);
      if (refusal) throw new RefusedContentError(`Git LFS: ${refusal.why}`);
    }
  }

  /** Whether any commit with LFS files has been checked out of this clone. It takes no process. */
  isInUse(): boolean {
    return existsSync(storeOf(this.directory)) && hasGitLfs();
  }

  private async downloadChosen(source: Source, sha: string, pointers: Pointer[]): Promise<Record<string, string>> {
    if (pointers.every((pointer) => isStored(this.directory, pointer))) return {};
    const [include, exclude] = [await this.setting(source, "fetchinclude"), await this.setting(source, "fetchexclude")];
    const lacking = await this.obtain(source, sha, pointers, [`--include=${include}`, `--exclude=${exclude}`]);
    if (lacking)
      this.note(`Some LFS files stay pointers in worktrees, since their objects cannot be found: ${lacking}`);
    return { DROVER_LFS_INCLUDE: include, DROVER_LFS_EXCLUDE: exclude };
  }

  /** Takes the commit's objects from the person's checkout, or else from a remote. It says why, if some are nowhere. */
  private async obtain(source: Source, sha: string, wanted: Pointer[], paths: string[]): Promise<string | undefined> {
    for (const pointer of wanted) if (!isStored(this.directory, pointer)) await this.copyFromCheckout(pointer);
    let refusal: Refusal | undefined;
    for (const remote of source.work ? [source.remote, source.work] : [source.remote]) {
      if (wanted.every((pointer) => isStored(this.directory, pointer))) return undefined;
      refusal = await this.lfs(source, remote, ["fetch", ...paths, "origin", sha]);
      if (!refusal) break;
    }
    return refusal?.why;
  }

  private async copyFromCheckout(pointer: Pointer): Promise<void> {
    const path = objectPath(this.directory, pointer);
    if (existsSync(path) && !isStored(this.directory, pointer)) rmSync(path, { force: true });
    if (!isStored(this.checkout.gitDirectory, pointer)) return;
    const draft = `${path}-${randomUUID()}`;
    mkdirSync(dirname(path), { recursive: true });
    await copyFile(objectPath(this.checkout.gitDirectory, pointer), draft, constants.COPYFILE_FICLONE);
    renameSync(draft, path);
  }

  private async setting(source: Source, name: string): Promise<string> {
    const blob = `--blob=${await source.base()}:.lfsconfig`;
    const shared = await source.git.attempt(["config", blob, `lfs.${name}`], { mayFail: true });
    return settingOf(this.checkout, `lfs.${name}`) ?? shared.stdout.toString().trim();
  }

  /**
   * Runs git-lfs in a repository made for this one call, with the base's .lfsconfig as its only file. What git-lfs writes
   * down, such as a log of its environment, goes with that repository, and never lies where a worker can read it.
   */
  private async lfs(source: Source, remote: RemoteAddress, args: string[]): Promise<Refusal | undefined> {
    const base = await source.base();
    const { lfsconfig } = await gitFilesAt(source.git, base);
    const root = mkdtempSync(join(dirname(this.directory), "lfs-"));
    const own = join(root, ".git");
    try {
      for (const folder of [join(own, "refs"), join(own, "lfs"), storeOf(this.directory)])
        mkdirSync(folder, { recursive: true });
      symlinkSync(join(source.git.directory, "objects"), join(own, "objects"));
      symlinkSync(storeOf(this.directory), storeOf(own));
      writeFileSync(join(own, "HEAD"), `${base}\n`);
      writeFileSync(join(own, "config"), formatConfig(base));
      writeFileSync(join(root, ".lfsconfig"), (remote === source.remote && lfsconfig) || "");
      const git = new Git(root, [...remote.settings, ["lfs.storage", "lfs"], ["lfs.locksVerify", "false"]]);
      const env = { GIT_LFS_FORCE_PROGRESS: "1" };
      const { exitCode, stderr } = await git.attempt(["lfs", ...args], { env, silenceMs: SILENCE_MS });
      return exitCode === 0 ? undefined : this.judge(remote, stderr);
    } finally {
      rmSync(root, { recursive: true, force: true });
    }
  }

  private judge({ url }: RemoteAddress, stderr: string): Refusal {
    const lines = stderr.split(/[\r\n]+/).map((line) => line.trim());
    const why = lines
      .filter((line) => !PROGRESS.test(line))
      .slice(0, 3)
      .join(" ");
    const server = `the LFS server of ${withoutCredentials(url)}`;
    if (/no space left on device/.test(why)) throw diskFull(this.directory);
    if (REFUSED_LOGIN.test(why)) {
      const hint = "Make `git lfs fetch` and `git lfs push` work in your checkout with no prompt.";
      throw new CredentialsError(`Git LFS was refused by ${server}: ${why}`, hint);
    }
    if (NO_SERVER.test(why) || REFUSED_OBJECT.test(why)) return { hasNoServer: NO_SERVER.test(why), why };
    throw new DroverError("unavailable", `Cannot reach ${server}: ${why}`, "Check the network, then run it again.");
  }
}

/** The start of the config of a repository whose ids are as long as `sha`. */
export function formatConfig(sha: string): string {
  const format = sha.length === 64 ? "sha256" : "sha1";
  return `[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = ${format}\n`;
}
