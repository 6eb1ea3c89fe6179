import { randomInt } from "node:crypto";
import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import { JOURNALS, journalBranch } from "../epic/model/names.js";
import { plannedBranches } from "../epic/rules/offered-branch.js";
import { committerOf } from "../git/committer.js";
import { LOCAL } from "../git/work-remote.js";
import { TRIAL_JOURNALS } from "../journal/journal.js";
import type { Move } from "../journal/port.js";
import type { Context } from "../project/context.js";
import type { PushSettings } from "./cures.js";
import { SampleCommits, type SampleTrees } from "./sample-commits.js";
import type { Refused, TrialPushes } from "./trial-pushes.js";

export const LEASE_BRANCH = "drover/claims";

/** What every trial of one `drover doctor` shares. */
export interface Bench {
  context: Context;
  team: TrialPushes;
  /** The configured work remote, or the team's if there is none. */
  work: TrialPushes;
  /** The branches that `work` had at the start. */
  existing: string[];
  /** A real epic's id. Trials add digits to it, so that their names have the same shape and meet no real branch. */
  epic: string;
  base: string;
  trees: SampleTrees;
  signs: boolean;
}

interface Verdict {
  refused?: Refused | undefined;
  /** The heartbeat's second push, which replaces its first. */
  refusedForce?: Refused | undefined;
}

/** Pushes what an epic would with these settings, and deletes it again. */
export async function tryEpic(bench: Bench, settings: PushSettings): Promise<Verdict> {
  const { context, team, work } = bench;
  const { signs } = bench;
  const committer = { ...committerOf(context.checkout.config, settings), signs };
  const commits = new SampleCommits({ ...context.clone, committer, signs }, bench.base, bench.trees);
  const id = `${bench.epic}${randomInt(100_000, 1_000_000)}`;
  const named = (pattern: string): string => pattern.replace("{epic}", () => id).replace("{ticket}", "T1");
  const epic = named(settings.branches.epic);
  const [, offered] = plannedBranches(epic, [], { ...settings, workRemote: settings.workRemote !== undefined });
  try {
    if (offered) {
      const { keepArtifacts } = settings;
      const tip = offered.merges ? (await commits.withMerge(keepArtifacts)).epic : await commits.work(keepArtifacts);
      const refused = await team.push([created(offered.name, tip)], false);
      if (refused) return { refused };
    }
    // Drover makes that repository itself, with no rules.
    if (settings.workRemote === LOCAL) return {};
    const tips = await commits.withMerge(true);
    const refused = await work.push([created(epic, tips.epic), created(named(settings.branches.ticket), tips.ticket)]);
    if (refused) return { refused };
    await work.cleanUp();
    return await tryBookkeeping(bench, commits, id);
  } finally {
    await team.cleanUp();
    await work.cleanUp();
  }
}

/**
 * The first release takes any branch in the journals' folder for an epic, and a janitor reads the heartbeat. So those names are used only
 * on a remote that has no epic yet, and lets branches be deleted. Elsewhere the commits go to names beside them.
 */
async function tryBookkeeping(
  { context, work, existing }: Bench,
  commits: SampleCommits,
  id: string,
): Promise<Verdict> {
  const beside = (branch: string): string => `${branch.replace(/\/$/, "")}-doctor-${id}`;
  const isUnused = work.deletes && !existing.some((name) => name.startsWith(JOURNALS) || name === HEARTBEAT_BRANCH);
  const at = new Date().toISOString();
  const heartbeat = created(isUnused ? HEARTBEAT_BRANCH : beside(HEARTBEAT_BRANCH), await commits.heartbeat(at));
  const journal = created(isUnused ? journalBranch(TRIAL_JOURNALS + id) : beside(JOURNALS), await commits.journal(at));
  const inGit = context.config.leases === "git";
  const lease = inGit ? [created(beside(LEASE_BRANCH), await commits.lease())] : [];
  const refused = await work.push([journal, heartbeat, ...lease]);
  if (refused) return { refused };
  const refusedForce = await work.push([{ ...heartbeat, from: heartbeat.to, to: await commits.heartbeat(at) }]);
  await work.cleanUp();
  // A store is never made, even for a moment. Deleting its absent branch puts the exact name before the remote's hooks.
  const isTelling = inGit && work.deletes && !existing.includes(LEASE_BRANCH);
  return isTelling && !refusedForce ? { refused: await work.push([created(LEASE_BRANCH, null)]) } : { refusedForce };
}

function created(branch: string, to: string | null): Move {
  return { branch, from: null, to };
}
