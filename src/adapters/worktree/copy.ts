import {
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { copyFile, readdir } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { DroverError } from "../../errors.js";
import { Git } from "../../git/git.js";

/** What the copying made, from the worktree's root. */
interface Copies {
  files: string[];
  folders: string[];
  /** The folders that are entries, and that the checkout ignores. */
  ignored: string[];
}

/**
 * Copies the `entries` of the user's checkout at `root` into the worktree at `tree`, and overwrites nothing. A link stays a
 * link, and none leads into the checkout: it leads to the same place in the worktree.
 */
export async function copyInto(tree: string, root: string, entries: string[]): Promise<Copies> {
  const missing = entries.find((entry) => !existsSync(join(root, entry)));
  if (missing) {
    throw new DroverError(
      "failure",
      `"copy" in drover.yaml names ${missing}, which is not in ${root}.`,
      "Create it, or take it off the list.",
    );
  }
  const made: Omit<Copies, "ignored"> = { files: [], folders: [] };
  const checkout: Move[] = [root, realpathSync(root)].map((from) => ({ from, to: tree }));
  const sources: Move[] = entries.map((entry) => ({ from: realpathSync(join(root, entry)), to: join(tree, entry) }));
  // An entry that is a link stands for what it leads to, unless the worktree has its own version of that.
  const own = sources.map(({ from }) => [moved(checkout, from)].find((path) => path && existsSync(path)));
  const moves = [...sources.filter((_, index) => !own[index]), ...checkout];

  function link(target: string, to: string): void {
    symlinkSync(target, to);
    made.files.push(relative(tree, to));
  }

  async function copyLink(from: string, to: string): Promise<void> {
    const named = resolve(dirname(from), readlinkSync(from));
    const real = existsSync(from) ? realpathSync(from) : undefined;
    const inside = moved(moves, named) ?? (real && moved(moves, real));
    if (inside) return link(relative(dirname(to), inside) || ".", to);
    // A copy of a key or a settings file is masked in output, is seen in a sandbox, and is safe to write to.
    const stats = real ? statSync(real) : undefined;
    return real && stats?.isFile() && !(stats.mode & 0o111) ? copy(real, to) : link(named, to);
  }

  async function copy(from: string, to: string): Promise<void> {
    const stats = lstatSync(from);
    const there = lstatSync(to, { throwIfNoEntry: false });
    if (there && !(there.isDirectory() && stats.isDirectory())) return;
    if (stats.isSymbolicLink()) return copyLink(from, to);
    if (stats.isFile()) {
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      made.files.push(relative(tree, to));
    }
    if (!stats.isDirectory()) return;
    if (!there) {
      mkdirSync(to, { mode: stats.mode | 0o700 });
      made.folders.push(relative(tree, to));
    }
    for (const name of await readdir(from)) await copy(join(from, name), join(to, name));
  }

  for (const [index, { from, to }] of sources.entries()) {
    mkdirSync(dirname(to), { recursive: true });
    const target = own[index];
    if (target && !lstatSync(to, { throwIfNoEntry: false })) link(relative(dirname(to), target) || ".", to);
    else await copy(from, to);
  }
  const named = sources.map(({ to }) => relative(tree, to)).filter((entry) => made.folders.includes(entry));
  return { ...made, ignored: await ignoredIn(root, named) };
}

async function ignoredIn(root: string, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { stdout } = await new Git(root).attempt(["check-ignore", "--stdin", "-z"], { input: paths.join("\0") });
  return stdout.toString().split("\0").filter(Boolean);
}

interface Move {
  from: string;
  to: string;
}

/** Where the first move that holds the path puts it. */
function moved(moves: Move[], path: string): string | undefined {
  const move = moves.find(({ from }) => `${path}/`.startsWith(join(from, "/")));
  return move && join(move.to, relative(move.from, path));
}
