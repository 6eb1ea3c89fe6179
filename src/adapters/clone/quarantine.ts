import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "../../git/git.js";
import { filesIn } from "../../git/quota.js";

const PREFIX = "incoming-";
/** Far longer than a fetch into one may take. */
const ABANDONED_MS = 10 * 60_000;
const OBJECT_FILE = /^([\da-f]{2}\/[\da-f]+|pack\/pack-[\da-f]+\.(pack|rev|idx))$/;

/** A folder for objects that the clone may not want. */
export interface Quarantine {
  folder: string;
  /** With these, git writes objects there, and still reads the clone's. */
  env: Record<string, string>;
  /** Call it after the last use of `env`. */
  unpackedBytes(): Promise<number>;
}

/** The objects join the clone if `use` gives true. Otherwise none is left, and the next call clears up after a crash. */
export async function withQuarantine(git: Git, use: (quarantine: Quarantine) => Promise<boolean>): Promise<boolean> {
  removeAbandoned(git.directory);
  const folder = mkdtempSync(join(git.directory, PREFIX));
  try {
    const alternates = join(folder, "info", "alternates");
    for (const name of ["info", "pack"]) mkdirSync(join(folder, name));
    writeFileSync(alternates, "../objects\n");
    const env = { GIT_OBJECT_DIRECTORY: folder };
    const unpackedBytes = async (): Promise<number> => {
      rmSync(alternates);
      const sizes = ["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectsize)"];
      return (await git.run(sizes, { env })).split("\n").reduce((sum, size) => sum + Number(size), 0);
    };
    const isWanted = await use({ folder, env, unpackedBytes });
    if (isWanted) moveObjects(folder, join(git.directory, "objects"));
    return isWanted;
  } finally {
    remove(folder);
  }
}

function moveObjects(from: string, to: string): void {
  const paths = filesIn(from).flatMap(({ path }) => (OBJECT_FILE.test(path) ? path : []));
  // Git finds a pack by its index, so that comes last.
  for (const path of paths.sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")))) {
    mkdirSync(dirname(join(to, path)), { recursive: true });
    if (!existsSync(join(to, path))) renameSync(join(from, path), join(to, path));
  }
}

function removeAbandoned(clone: string): void {
  for (const name of readdirSync(clone).filter((each) => each.startsWith(PREFIX))) {
    const madeAt = statSync(join(clone, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - madeAt > ABANDONED_MS) remove(join(clone, name));
  }
}

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
