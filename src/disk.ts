import { spawnSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, readdirSync, realpathSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join, resolve } from "node:path";
import { DiskFullError, type ErrorCode } from "./errors.js";
import { replaceFile } from "./files.js";
import { projectFolders, stateDirectory } from "./state-directory.js";

const MIB = 2 ** 20;
const FULL_BELOW_BYTES = MIB;
const FULL_BELOW_FILES = 16;
/** Less than `FULL_BELOW_BYTES`, so that a disk still counts as full once the reserve is given up. */
const RESERVE_BYTES = 0.75 * MIB;
const TRIAL_BYTES = 64 * 1024;
const MEASURE_TIMEOUT_MS = 10_000;

/** The operating system's words for it, which git and most other programs pass on. */
export const NO_SPACE = /No space left on device|Dis[kc] quota exceeded|Out of diskspace|\bENOSPC\b|\bEDQUOT\b/i;

/** An error that names the disk that holds `path`, the space that is free, and the largest worktree there. */
export function diskFull(path: string, code: ErrorCode = "failure", options?: ErrorOptions): DiskFullError {
  const mount = mountOf(path);
  const free = freeBytes(mount);
  const room = free === undefined ? "" : ` (${sizeText(free)} free)`;
  const largest = largestWorktree(mount);
  const worktree = largest ? ` The largest worktree is ${largest.path} (${sizeText(largest.bytes)}).` : "";
  const care = largest ? " A worktree may hold unsaved work, so delete only what can be built again from it." : "";
  return new DiskFullError(
    code,
    `The disk at ${mount} is full${room}: there is no room to write in ${path}.${worktree}`,
    `Free some space or raise your quota there, then run the command again.${care} DROVER_STATE_DIR can name a folder on a larger disk.`,
    options,
  );
}

/** The error under its true name if a full disk caused it, and otherwise undefined. */
export function asDiskFull(error: unknown, code?: ErrorCode): DiskFullError | undefined {
  if (error instanceof DiskFullError) return error;
  if (!isNoSpace(error)) return undefined;
  // A failed write names no file. Nearly all that Drover writes is in the state directory.
  const path = error.dest ?? error.path;
  return diskFull(path ? dirname(path) : stateDirectory(), code, { cause: error });
}

export function isNoSpace(error: unknown): error is NodeJS.ErrnoException & { dest?: string } {
  if (!(error instanceof Error)) return false;
  const { code, errno } = error as NodeJS.ErrnoException;
  // Node 20 has no name for EDQUOT.
  return code === "ENOSPC" || code === "EDQUOT" || errno === -constants.errno.EDQUOT;
}

/** Undefined if the file system does not say. */
export function freeBytes(path: string): number | undefined {
  try {
    const { blocks, bavail, bsize, files, ffree } = statfsSync(path);
    if (files > 0 && ffree < FULL_BELOW_FILES) return 0;
    return blocks > 0 ? bavail * bsize : undefined;
  } catch {
    return undefined;
  }
}

/** Too full to start work on. It costs one system call, and does not see a quota. */
export function isNearlyFull(path: string): boolean {
  return (freeBytes(path) ?? FULL_BELOW_BYTES) < FULL_BELOW_BYTES;
}

/** Found by trying, so it sees a quota too. */
export function refusesWrites(folder: string): boolean {
  const trial = join(folder, `trial-${randomUUID()}`);
  try {
    writeFileSync(trial, randomBytes(TRIAL_BYTES));
    return false;
  } catch (error) {
    return isNoSpace(error);
  } finally {
    rmSync(trial, { force: true });
  }
}

/** Whether a full disk is why git failed. For some of its writes, git does not pass the reason on. */
export function ranOutOfSpace(folder: string, command: string | undefined, stderr: string): boolean {
  // What a push has no room for is on the remote's disk.
  if (command !== "push" && NO_SPACE.test(stderr.replace(/^remote:.*$/gm, ""))) return true;
  return /writ|creat|lock|pack|clos|update/i.test(stderr) && refusesWrites(folder);
}

/** For a file that only saves time, so that a full disk stops nothing that could go on without it. */
export function replaceIfRoom(path: string, content: string | Buffer): void {
  try {
    replaceFile(path, content);
  } catch (error) {
    if (!isNoSpace(error)) throw error;
  }
}

/** Space that is set aside in `folder`, so that on a full disk `status` can still fetch and a driver can record its park. */
export class Reserve {
  private readonly path: string;

  constructor(private readonly folder: string) {
    this.path = join(folder, "reserve");
  }

  /** Gives it up if the disk is full, and sets it aside again once there is plenty of room. */
  tend(): void {
    const free = freeBytes(this.folder) ?? Number.POSITIVE_INFINITY;
    if (free < RESERVE_BYTES / 3) this.release();
    if (free < 3 * FULL_BELOW_BYTES || statSync(this.path, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
    try {
      // Random, or a file system that compresses would set nothing aside.
      writeFileSync(this.path, randomBytes(RESERVE_BYTES));
    } catch {
      this.release();
    }
  }

  /** False if it was given up before. */
  release(): boolean {
    const held = existsSync(this.path);
    if (held) rmSync(this.path, { force: true });
    return held;
  }
}

function mountOf(path: string): string {
  let folder = resolve(path);
  while (!existsSync(folder)) folder = dirname(folder);
  folder = realpathSync(folder);
  const { dev } = statSync(folder);
  while (folder !== dirname(folder) && statSync(dirname(folder)).dev === dev) folder = dirname(folder);
  return folder;
}

/** Of all projects, since they share the disk. */
function largestWorktree(mount: string): { path: string; bytes: number } | undefined {
  const trees = projectFolders()
    .flatMap(foldersIn)
    .flatMap((project) => ["runs", "warm"].flatMap((name) => foldersIn(join(project, name))))
    .flatMap(foldersIn)
    .map((folder) => join(folder, "tree"))
    .filter((tree) => existsSync(tree) && mountOf(tree) === mount);
  if (trees.length === 0) return undefined;
  const { stdout } = spawnSync("du", ["-sk", ...trees], { encoding: "utf8", timeout: MEASURE_TIMEOUT_MS });
  return [...(stdout ?? "").matchAll(/^(\d+)\t(.+)$/gm)]
    .map(([, kib, path = ""]) => ({ path, bytes: Number(kib) * 1024 }))
    .sort((a, b) => b.bytes - a.bytes)[0];
}

function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

export function sizeText(bytes: number): string {
  if (bytes < MIB) return `${Math.round(bytes / 1024)} KiB`;
  return bytes < 1024 * MIB ? `${(bytes / MIB).toFixed(1)} MiB` : `${(bytes / 1024 / MIB).toFixed(1)} GiB`;
}
