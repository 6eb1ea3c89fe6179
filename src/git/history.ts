import type { ChangedFile, Commit, Version } from "../guards/change.js";
import { GitError } from "./errors.js";
import type { Git } from "./git.js";

/** A ref under refs/replace could show other commits than those that a push sends. */
export const AS_STORED = { GIT_NO_REPLACE_OBJECTS: "1" };
/** Modes and object names only, whatever the user's config and the tree's attributes say. */
const RAW = ["--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--ignore-submodules=none"];

interface History {
  /** Where the head left the base. */
  fork: string;
  commits: Commit[];
  files: ChangedFile[];
}

interface Logged extends Commit {
  parents: string[];
}

/** One git process, or three if the commits include a merge. */
export async function readHistory(git: Git, base: string, head: string): Promise<History> {
  const log = ["log", ...RAW, "-c", "--root", "--topo-order", "--reverse", "--no-notes", "--format=%H %P"];
  const commits = await listing(git, [...log, "--end-of-options", head, `^${base}`, "--"]);
  const isLine = commits.every(({ parents }) => parents.length === 1);
  const fork = isLine
    ? (commits[0]?.parents[0] ?? head)
    : await git.run(["merge-base", "--end-of-options", base, head], { env: AS_STORED });
  const files = isLine ? netOf(commits) : (await listing(git, ["diff-tree", ...RAW, fork, head, "--"]))[0]?.files;
  return {
    fork,
    commits: commits.map(({ id, files }) => ({ id, files: files.map(decoded) })),
    files: (files ?? []).map(decoded),
  };
}

/** Paths stay as bytes until the end, so that two names that are not UTF-8 are not taken for one. */
async function listing(git: Git, args: string[]): Promise<Logged[]> {
  const result = await git.attempt(args, { env: AS_STORED });
  if (result.exitCode !== 0) throw new GitError(args, result);
  const fields = result.stdout.toString("latin1").split("\0");
  const commits: Logged[] = [];
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at]?.trim() ?? "";
    const words = field.replace(/^:+/, "").split(" ");
    if (field.startsWith(":")) {
      // A mode for each parent and one for the result, as many object names, and a status.
      const count = (words.length - 1) / 2;
      const version = (index: number): Version | undefined => {
        const [mode = "", id = ""] = [words[index], words[count + index]];
        return Number(mode) === 0 ? undefined : { mode, id };
      };
      if (commits.length === 0) commits.push({ id: "", parents: [], files: [] });
      commits.at(-1)?.files.push({ path: fields[++at] ?? "", before: version(0), after: version(count - 1) });
    } else if (field) commits.push({ id: words[0] ?? "", parents: words.slice(1), files: [] });
  }
  return commits;
}

function netOf(commits: Commit[]): ChangedFile[] {
  const net = new Map<string, ChangedFile>();
  for (const file of commits.flatMap(({ files }) => files)) {
    net.set(file.path, { ...(net.get(file.path) ?? file), after: file.after });
  }
  return [...net.values()]
    .filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode)
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function decoded(file: ChangedFile): ChangedFile {
  return { ...file, path: Buffer.from(file.path, "latin1").toString() };
}
