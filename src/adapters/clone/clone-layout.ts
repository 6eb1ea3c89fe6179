import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { diskFull, ranOutOfSpace } from "../../disk.js";
import { textOf } from "../../files.js";
import { GitError } from "../../git/errors.js";
import { Git } from "../../git/git.js";
import { withoutPersonalSettings } from "../../git/settings.js";

const INCLUDE = "[include]\n\tpath = personal\n";
const FOLDERS = ["objects/pack", "refs/heads", "info"];
/** Whether each file is whole. */
const FILES: Record<string, (text: string) => boolean> = {
  HEAD: (text) => /^ref: refs\/heads\/.+\n$/.test(text),
  config: (text) => text.includes(INCLUDE) && text.endsWith("\n"),
};

/** Those of `HEAD` and `config` that are missing or cut short, in the clone or in a worktree's copy of them. */
export function damagedFilesIn(directory: string): string[] {
  return Object.entries(FILES).flatMap(([name, isWhole]) => (isWhole(textOf(join(directory, name))) ? [] : name));
}

/** Makes an empty clone, or puts back what one lacks. A whole clone costs no process. */
export async function ensureLayout(directory: string, format: string): Promise<void> {
  if (!existsSync(directory)) await withDraft(directory, format, (draft) => adopt(draft, directory));
  for (const folder of FOLDERS)
    if (!existsSync(join(directory, folder))) mkdirSync(join(directory, folder), { recursive: true });
  const damaged = damagedFilesIn(directory);
  if (damaged.length === 0) return;
  await withDraft(directory, format, (draft) => {
    for (const name of damaged) renameSync(join(draft, name), join(directory, name));
  });
}

/** It appears whole or not at all, however many processes race or die. */
function adopt(draft: string, directory: string): void {
  try {
    renameSync(draft, directory);
  } catch (error) {
    if (!existsSync(directory)) throw error;
  }
}

async function withDraft(directory: string, format: string, use: (draft: string) => void): Promise<void> {
  mkdirSync(dirname(directory), { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${directory}-`);
  try {
    const git = new Git(draft, [["safe.bareRepository", "all"]], withoutPersonalSettings(process.env));
    await git.run(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`], {
      env: { GIT_DEFAULT_REF_FORMAT: "files" },
    });
    await git.run(["mktree"], { input: "", env: { GIT_DIR: draft } });
    writeFileSync(join(draft, "config"), INCLUDE, { flag: "a" });
    use(draft);
  } catch (error) {
    const isFull = error instanceof GitError && ranOutOfSpace(draft, "init", error.result.stderr);
    throw isFull ? diskFull(dirname(directory)) : error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
