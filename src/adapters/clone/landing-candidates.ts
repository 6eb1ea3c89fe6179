import type { Git } from "../../git/git.js";

/** Each costs a trial merge. So many are taken from the earliest, and as many from the likeliest. */
const TRIALS = 10;
/** More may not fit on a command line, and then the whole of each commit is read. */
const MAX_PATHS = 1000;
const MAX_LOG_BYTES = 256 * 2 ** 20;
const PATCH = ["--patch", "--unified=0", "--no-renames", "--full-index", "--no-textconv", "--no-ext-diff"];

/**
 * The few commits of `base` that may have completed a squash or a rebase of `head`, from one reading of its history.
 * Such a commit touches the epic's files, and by then the base has made each of the epic's edits.
 */
export async function landingCandidates(git: Git, common: string, head: string, base: string): Promise<string[]> {
  const paths = await pathsOf(git, common, head, base);
  if (paths.length === 0) return [];
  const read = async (...args: string[]): Promise<string> =>
    (await git.attempt(["--literal-pathspecs", ...args], { maxBytes: MAX_LOG_BYTES })).stdout.toString("latin1");
  const wanted = editsIn(await read("diff-tree", "-r", ...PATCH, common, head, "--"));
  const walk = ["--reverse", "--first-parent", "--diff-merges=first-parent", "--no-follow", "--format=commit %H"];
  const log = await read(
    "log",
    ...walk,
    ...PATCH,
    `${common}..${base}`,
    "--",
    ...(paths.length > MAX_PATHS ? [] : paths),
  );

  const missing = new Set(wanted);
  const candidates = log
    .split(/(?:^|\n)commit /)
    .slice(1)
    .flatMap((commit) => {
      const shared = [...editsIn(commit)].filter((edit) => wanted.has(edit));
      for (const edit of shared) missing.delete(edit);
      return missing.size === 0 ? [{ sha: commit.split("\n", 1)[0] ?? "", shared: shared.length }] : [];
    });
  const likeliest = candidates.toSorted((a, b) => b.shared - a.shared);
  return [...candidates.slice(0, TRIALS), ...likeliest.slice(0, TRIALS)].map(({ sha }) => sha);
}

/** The files that the epic changed, also under the names that the base has given them since. */
async function pathsOf(git: Git, common: string, head: string, base: string): Promise<string[]> {
  const compare = ["diff-tree", "-r", "-z"];
  const own = new Set((await git.run([...compare, "--name-only", common, head, "--"])).split("\0").filter(Boolean));
  const renames = await git.run([...compare, "--name-status", "--find-renames", "--diff-filter=R", common, base, "--"]);
  const renamed = [...renames.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)].filter(([, from = ""]) => own.has(from));
  return [...own, ...renamed.map(([, , to = ""]) => to)];
}

/** The lines that a patch gains or loses on balance, which do not depend on how it was cut into hunks, and its new binary files and modes. */
function editsIn(patch: string): Set<string> {
  const balance = new Map<string, number>();
  const edits = new Set<string>();
  let inHunk = false;
  let blob = "";
  for (const line of patch.split("\n")) {
    const sign = line[0];
    if (line.startsWith("diff ") || line.startsWith("@@")) inHunk = sign === "@";
    else if (inHunk && (sign === "+" || sign === "-"))
      balance.set(line.slice(1), (balance.get(line.slice(1)) ?? 0) + (sign === "+" ? 1 : -1));
    else if (line.startsWith("index ")) blob = /\.\.(\w+)/.exec(line)?.[1] ?? "";
    else if (line.startsWith("Binary files ")) edits.add(blob);
    else if (line.startsWith("new mode ")) edits.add(line);
  }
  for (const [line, count] of balance) if (count !== 0) edits.add((count > 0 ? "+" : "-") + line);
  return edits;
}
