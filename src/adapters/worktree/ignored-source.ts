import { isSource } from "../../source-files.js";
import { entriesAt, type Outset } from "./snapshot.js";
import { entriesOf, readable, statsOf } from "./tree-paths.js";
import type { WorktreeGit } from "./worktree-git.js";

export const MOST_NAMED = 20;
/** How many entries of one ignored folder are looked at. */
const MOST_VISITED = 2_000;

/** What tools keep for themselves, wherever it is. */
const CACHE =
  /(^|\/)(\.[^/]+|node_modules|bower_components|__pycache__|venv|site-packages|[^/]+\.egg-info|htmlcov|lcov-report|CMakeFiles|Pods|(__)?generated(__)?)\//;
/** What builds write. Within a folder of source, such a name is more likely a rule that caught too much. */
const OUTPUT =
  /(^|\/)(dist|_?build|out|output|target|obj|gen|coverage|vendor|deps|_site|te?mp|storybook-static|playwright-report|(cmake-build|bazel|dist)-[^/]+)\//;
const SOURCE_FOLDER = /(^|\/)(src|app|pages|internal|pkg|cmd|tests?)\//;
const GENERATED = /\.(d\.[cm]?ts|min\.\w+|pb\.\w+|g\.dart)$|[._]generated\.\w+$|_pb2(_grpc)?\.py$|(^|\/)_version\.py$/;
const COMPILED = /\.([cm]?js|css)$/;
const COMPILES = /\.([cm]?ts|[jt]sx|scss|less|coffee)$/;

/** The source files that a worker wrote and `head` lacks, because an ignore rule hides them. `git` has the index of its start. */
export async function ignoredSource(git: WorktreeGit, outset: Outset, head: string): Promise<string[]> {
  const ignored = await git.records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory");
  // Git also lists a folder that merely holds nothing but ignored files, and then those files.
  const written = [...new Set(ignored.flatMap((path) => writtenIn(git.tree, path, outset)))];
  if (written.length === 0) return [];
  const tracked = await entriesAt(git, head);
  const compilable = new Set([...tracked.keys()].filter((path) => COMPILES.test(path)).map(stemOf));
  return written
    .filter((path) => !tracked.has(path) && !(COMPILED.test(path) && compilable.has(stemOf(path))))
    .sort()
    .slice(0, MOST_NAMED)
    .map(readable);
}

/** The path of a folder ends in a slash. */
function writtenIn(tree: string, root: string, { spared, sinceMs }: Outset): string[] {
  const found: string[] = [];
  const paths = [root];
  for (const path of paths) {
    const name = path.replace(/\/$/, "");
    if (isToolMade(path) || spared.names(name) || spared.wasIgnored(name)) continue;
    if (name === path) {
      if (isSource(path) && (statsOf(tree, path)?.ctimeMs ?? 0) >= sinceMs) found.push(path);
    } else if (paths.length < MOST_VISITED) paths.push(...inside(tree, name));
  }
  return found;
}

function inside(tree: string, folder: string): string[] {
  try {
    const entries = entriesOf(tree, folder).slice(0, MOST_VISITED);
    if (entries.some(({ name }) => name === "pyvenv.cfg" || name === "CACHEDIR.TAG")) return [];
    return entries.map((entry) => `${folder}/${entry.name}${entry.isDirectory() ? "/" : ""}`);
  } catch (error) {
    if (["EACCES", "ENOENT", "ENAMETOOLONG"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}

function isToolMade(path: string): boolean {
  const output = OUTPUT.exec(path);
  if (output && !SOURCE_FOLDER.test(path.slice(0, output.index + 1))) return true;
  return CACHE.test(path) || GENERATED.test(path);
}

function stemOf(path: string): string {
  return path.replace(/^.*\/|\.\w+$/gs, "");
}
