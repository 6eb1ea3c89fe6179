import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

/**
 * Writes a file that only its owner can read, unless it gets a `mode`. A reader sees the old content or the new, never
 * a part. If it is `durable`, so does a reader after a power cut.
 */
export function replaceFile(
  path: string,
  content: string | Buffer,
  { durable, mode }: { durable?: boolean; mode?: number } = {},
): void {
  const draft = `${path}.${randomUUID()}.draft`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    if (mode !== undefined) chmodSync(draft, mode);
    if (durable) sync(draft);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  if (durable) sync(dirname(path));
}

/** For a file that seldom changes, and is cheaper to read than to replace. */
export function ensureFile(path: string, content: Buffer): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const isPlain = stats?.isFile() && (stats.mode & 0o777) === 0o600;
  if (!isPlain || !bytesOf(path)?.equals(content)) replaceFile(path, content);
}

function sync(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } catch (error) {
    // Some file systems cannot sync a folder.
    if (!["EINVAL", "ENOTSUP"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    closeSync(file);
  }
}

/** None, if the folder has yet to be made. */
export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** Undefined if there is no such file. Any other failure is thrown, so that it does not pass for a loss. */
export function bytesOf(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Empty if there is no such file. */
export function textOf(path: string): string {
  return bytesOf(path)?.toString() ?? "";
}
