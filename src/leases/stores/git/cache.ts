import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../../files.js";
import type { Hash } from "./objects/model.js";

/** Git spreads loose objects over 256 folders, so this many in one is about 5,000 in all. */
const FULL_OBJECT_FOLDER = 20;
/** A pack is two files. */
const FULL_PACK_FOLDER = 200;
const ABANDONED_MS = 30 * 60_000;
const NO_HEAD = "ref: refs/heads/none\n";
const SHA256_CONFIG = "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256\n";

/**
 * Git objects, and notes of what the remote last held. Any number of processes may share it, because nothing in it is
 * locked or changed in place, and nothing in it is believed until the remote agrees. It is never repaired or
 * collected: when it is full or suspect, work moves on to a new numbered folder.
 */
export class Cache {
  readonly directory: string;

  constructor(
    private readonly root: string,
    private readonly generation = Math.max(0, ...generationsIn(root)),
  ) {
    this.directory = join(root, String(generation));
  }

  /** Git cannot mix the two kinds of object id. The cache is for SHA-1 until the remote says otherwise. */
  isSha256(): boolean {
    return existsSync(join(this.directory, "objects-sha256"));
  }

  switchToSha256(): void {
    mkdirSync(join(this.directory, "objects-sha256"), { recursive: true, mode: 0o700 });
  }

  get hash(): Hash {
    return this.isSha256() ? "sha256" : "sha1";
  }

  get objects(): string {
    return join(this.directory, this.isSha256() ? "objects-sha256" : "objects");
  }

  note(name: string): string | undefined {
    return readNote(join(this.directory, name));
  }

  keepNote(name: string, text: string): void {
    replaceFile(join(this.directory, name), text);
  }

  isEmpty(): boolean {
    return namesIn(this.objects).every((name) => namesIn(join(this.objects, name)).length === 0);
  }

  isFull(): boolean {
    const count = (folder: string): number => namesIn(join(this.objects, folder)).length;
    return count("17") > FULL_OBJECT_FOLDER || count("pack") > FULL_PACK_FOLDER;
  }

  next(): Cache {
    const generations = generationsIn(this.root);
    const next = new Cache(this.root, Math.max(this.generation + 1, ...generations));
    mkdirSync(next.objects, { recursive: true, mode: 0o700 });
    for (const old of generations.filter((generation) => generation < this.generation)) {
      const directory = join(this.root, String(old));
      const usedAt = statSync(directory, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - usedAt > ABANDONED_MS) rmSync(directory, { recursive: true, force: true });
    }
    return next;
  }

  /** A git directory with no refs, for commands that write nothing but objects. They can all share it. */
  sharedGitDirectory(): string {
    const gitDirectory = join(this.directory, this.isSha256() ? "shared-sha256" : "shared");
    this.prepare(gitDirectory);
    if (!existsSync(join(gitDirectory, "HEAD"))) replaceFile(join(gitDirectory, "HEAD"), NO_HEAD);
    return gitDirectory;
  }

  /**
   * Lends a git directory that nobody else uses, so no lock of git's is ever shared or left stale. Its history ends
   * at the `known` commits, which a fetch also offers as what it has.
   */
  async withGitDirectory<T>(known: readonly string[], use: (gitDirectory: string) => Promise<T>): Promise<T> {
    const gitDirectory = join(this.directory, `run-${randomUUID()}`);
    const commits = [...new Set(known)];
    try {
      this.prepare(gitDirectory);
      writeFileSync(join(gitDirectory, "HEAD"), NO_HEAD);
      if (commits.length > 0) writeFileSync(join(gitDirectory, "shallow"), `${commits.join("\n")}\n`);
      for (const commit of commits) writeFileSync(join(gitDirectory, "refs", `known-${commit}`), `${commit}\n`);
      return await use(gitDirectory);
    } finally {
      rmSync(gitDirectory, { recursive: true, force: true, maxRetries: 2 });
    }
  }

  private prepare(gitDirectory: string): void {
    mkdirSync(this.objects, { recursive: true, mode: 0o700 });
    mkdirSync(join(gitDirectory, "refs"), { recursive: true });
    const config = join(gitDirectory, "config");
    if (this.isSha256() && !existsSync(config)) replaceFile(config, SHA256_CONFIG);
  }
}

export function readNote(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}

function generationsIn(root: string): number[] {
  return namesIn(root).flatMap((name) => (/^\d+$/.test(name) ? Number(name) : []));
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}
