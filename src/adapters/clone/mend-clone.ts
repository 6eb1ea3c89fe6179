import { diskFull, ranOutOfSpace } from "../../disk.js";
import { DroverError } from "../../errors.js";
import { type Git, withoutCredentials } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";
import { removeDamagedObjects } from "./damaged-objects.js";
import { removeDamagedRefs, removeRef, removeTrackingRefs, restoreSavedBranches } from "./damaged-refs.js";
import { FETCH } from "./fetch.js";
import { ALL_TAGS, packTags } from "./tags.js";

const FETCH_SILENCE_MS = 10 * 60_000;
const FETCH_TRIES = 5;

interface Source {
  online: Git;
  url: string;
}

interface DamagedClone {
  /** No git here may itself call for a mend. */
  git: Git;
  remotes: Source[];
  format: string;
  note(text: string): void;
}

/**
 * Mends the clone where it lies: it removes what is damaged, and fetches what is missing. So worktrees, `saved/` branches
 * and other processes go on using it. Each part can be repeated, or cut short.
 */
export async function mendClone(clone: DamagedClone): Promise<void> {
  const { git, format, note } = clone;
  restoreSavedBranches(git.directory);
  const unreadable = removeDamagedRefs(git.directory).filter((ref) => ref.startsWith("refs/heads/saved/"));
  const listing = await git.run(["for-each-ref", "--format=%(refname)", "refs/heads"]);
  const branches = [...new Set([...listing.split("\n").filter(Boolean), ...unreadable])];
  await removeDamagedObjects(git, format, branches.length > 0);
  await git.run(["mktree"], { input: "" });
  for (const ref of branches)
    if (!(await rescue(git, ref))) note(`${ref} of ${git.directory} is damaged, and is lost.`);

  const hasHoles = (await git.attempt(["rev-list", "--objects", "--quiet", "--all"])).exitCode !== 0;
  if (hasHoles) {
    note(`${git.directory} is damaged. Fetching it again.`);
    removeTrackingRefs(git.directory);
  }
  for (const remote of clone.remotes) await fetchAll(remote, hasHoles);
  const [team] = clone.remotes;
  if (!hasHoles || !team) return;
  // If this fails, the next ordinary fetch brings the tags back.
  await team.online.attempt([...FETCH, "origin", ALL_TAGS], { silenceMs: FETCH_SILENCE_MS });
  await packTags({ git, url: team.url });
}

/** False if the branch's commit is gone. The name of a `saved/` branch ends in the start of its commit's id. */
async function rescue(git: Git, ref: string): Promise<boolean> {
  const commitOf = async (name: string): Promise<string> =>
    (await git.attempt(["rev-parse", "--verify", "--quiet", `${name}^{commit}`])).stdout.toString().trim();
  if (await commitOf(ref)) return true;
  removeRef(git.directory, ref);
  const start = /-([\da-f]{7,})$/.exec(ref)?.[1];
  const sha = start && (await commitOf(start));
  if (sha) await git.run(["update-ref", "--create-reflog", ref, sha]);
  return Boolean(sha);
}

async function fetchAll({ online, url }: Source, afresh: boolean): Promise<void> {
  const args = [...FETCH, "--update-shallow", ...(afresh ? ["--refetch"] : []), "origin"];
  for (let tries = 1; ; tries++) {
    const { exitCode, stderr } = await online.attempt(args, { silenceMs: FETCH_SILENCE_MS });
    if (exitCode === 0) return;
    if (ranOutOfSpace(online.directory, "fetch", stderr)) throw diskFull(online.directory);
    const raced = (await clearLocks(stderr, url, online.directory)) || /lock ref|update local ref/.test(stderr);
    if (raced && tries < FETCH_TRIES) continue;
    const why = stderr.match(/^(fatal|error|ssh): .*$/gm)?.join(" ") ?? stderr.slice(-200).trim();
    throw new DroverError(
      "unavailable",
      `Drover's clone lacks something, and fetching it from ${withoutCredentials(url)} failed: ${why}`,
      `Run it again once \`git fetch\` works in your checkout. If it does already, delete ${online.directory}.`,
    );
  }
}
