import { existsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { MAX_POINTER_BYTES, type Pointer, parsePointer } from "../lfs-pointer.js";
import { GitError } from "./errors.js";
import type { Git } from "./git.js";
import type { GitSettings } from "./settings.js";

/** The value of the attribute `filter` that puts a file in Git LFS. */
export const LFS = "lfs";
export const LFS_ATTRIBUTE = /\sfilter=lfs(\s|$)/;
const EMPTY_BLOB = /^(e69de29bb2d1d6434b8b29ae|473a0f4c3be8a93681a267e3)/;

/** A version of a regular file that a diff adds. Its path is bytes, as `latin1`. */
export interface Written {
  path: string;
  mode: string;
  id: string;
  before: string;
}

/** From the records of a diff with `--raw -z`. It leaves out an empty file, which LFS stores as it is. */
export function writtenIn(records: string[]): Written[] {
  return records.flatMap((record, index) => {
    // A mode for each parent and one for the result, as many ids, and a status.
    const words = index % 2 === 0 ? record.trim().split(" ") : [];
    const count = (words.length - 1) / 2;
    const [mode = "", before = "", id = ""] = [words[count - 1], words[count], words.at(-2)];
    const isWritten = mode.startsWith("100") && id !== before && !EMPTY_BLOB.test(id);
    return isWritten ? [{ path: records[index + 1] ?? "", mode, id, before }] : [];
  });
}

export function hasGitLfs(): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, "git-lfs")));
}

/** Where git-lfs keeps the objects of the repository at `gitDirectory`. */
export function storeOf(gitDirectory: string): string {
  return join(gitDirectory, "lfs", "objects");
}

export function objectPath(gitDirectory: string, { oid }: Pointer): string {
  return join(storeOf(gitDirectory), oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** A file that a crash has cut short does not count. */
export function isStored(gitDirectory: string, pointer: Pointer): boolean {
  return statSync(objectPath(gitDirectory, pointer), { throwIfNoEntry: false })?.size === pointer.size;
}

/** Those of the objects that are pointers, by their ids in git. */
export async function pointersAmong(git: Git, ids: readonly string[]): Promise<Map<string, Pointer>> {
  const ask = async (option: string, some: readonly string[]): Promise<Buffer> => {
    if (some.length === 0) return Buffer.alloc(0);
    const result = await git.attempt(["cat-file", option], { input: `${some.join("\n")}\n` });
    if (result.exitCode !== 0) throw new GitError(["cat-file"], result);
    return result.stdout;
  };
  const sizes = (await ask("--batch-check", [...new Set(ids)])).toString().matchAll(/^(\w+) blob (\d+)$/gm);
  const small = [...sizes].flatMap(([, id = "", size]) => (Number(size) <= MAX_POINTER_BYTES ? id : []));
  const blobs = await ask("--batch", small);
  const pointers = new Map<string, Pointer>();
  for (let at = 0; at < blobs.length; ) {
    const start = blobs.indexOf("\n", at) + 1;
    const [id = "", , size] = blobs.toString("latin1", at, start - 1).split(" ");
    const pointer = parsePointer(blobs.subarray(start, start + Number(size)));
    if (pointer) pointers.set(id, pointer);
    at = start + Number(size) + 1;
  }
  return pointers;
}

/**
 * The filter for Drover's own git in a worktree. It runs in the clone with an empty environment, so it reads nothing that a
 * worker wrote and has nowhere to download from. A file whose object the clone lacks stays a pointer.
 */
export function ownFilter(clone: string): GitSettings {
  const env = 'env -i PATH="$PATH" GIT_DIR=. GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1';
  const settings = ["core.hooksPath=/dev/null", "lfs.url=file:///dev/null", "lfs.skipDownloadErrors=true"];
  const chosen = ['lfs.fetchInclude="$DROVER_LFS_INCLUDE"', 'lfs.fetchExclude="$DROVER_LFS_EXCLUDE"'];
  const options = [...settings, ...chosen].map((setting) => `-c ${setting}`).join(" ");
  return filter(`cd ${quoted(clone)} && exec ${env} git ${options} lfs filter-process`);
}

/**
 * The filter for a worker's git. It installs no hooks among the worktree's files. In a sandbox the clone is read-only, and
 * `git diff` must still have somewhere to write.
 */
export function workersFilter(clone: string): GitSettings {
  const storage = join(clone, "lfs");
  const choose = `s=${quoted(storage)}; test -w ${quoted(clone)} || s="\${TMPDIR:-/tmp}/drover-lfs"`;
  return [
    ["lfs.storage", storage],
    ["lfs.skipDownloadErrors", "true"],
    ...filter(`${choose}; exec git -c core.hooksPath=/dev/null -c lfs.storage="$s" lfs filter-process`),
  ];
}

function filter(command: string): GitSettings {
  if (!hasGitLfs()) return [];
  return [
    ["filter.lfs.process", command],
    ["filter.lfs.required", "true"],
  ];
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
