import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import { journalBranch } from "../epic/model/names.js";
import { plannedBranches } from "../epic/rules/offered-branch.js";
import { LOCAL } from "../git/work-remote.js";
import type { Tips } from "../journal/port.js";
import type { Context } from "../project/context.js";
import { fromTop } from "../project-paths.js";
import { commandLine } from "../words.js";
import { type Finding, failed, failureOf, passed, unchecked, warning } from "./check.js";
import { changedKeys, findCure, foldersToTry, type PushSettings } from "./cures.js";
import { checkSigning } from "./git.js";
import { sampleTrees } from "./sample-commits.js";
import { type Bench, LEASE_BRANCH, tryEpic } from "./trial.js";
import { type Refused, TrialPushes } from "./trial-pushes.js";

/** Pushes a commit of each kind to the remote that it would go to. `base` is the base's tip. */
export async function* checkPush(context: Context, base: string, signal: AbortSignal): AsyncIterable<Finding> {
  const { clone, config } = context;
  const team = new TrialPushes(clone);
  const work = clone.work ? new TrialPushes(clone.work) : team;
  const teamTips = await team.tips();
  const workTips = work === team ? teamTips : await work.tips();
  const { workRemote, history, keepArtifacts, branches, commit } = config;
  const now = { workRemote, history, keepArtifacts, branches, style: commit.style, signoff: commit.signoff };
  const epic = await someEpic(context);

  const inTheWay = branchInTheWay(now, epic, { team: teamTips, work: workTips });
  if (inTheWay) return yield inTheWay;
  if (!config.remote && (work === team || workRemote === LOCAL))
    return yield passed("Drover pushes only within this repository, where no hook or rule applies.");

  const spec = `${config.artifacts}/${epic}/T1.spec.md`;
  const trees = await sampleTrees(clone, base, fromTop(config.folder, "drover-doctor.txt"), spec);
  // A key that does not work is for the check of signing to report.
  const signs = clone.signs && (await checkSigning(context)).state === "passed";
  const bench = { context, team, work, existing: [...workTips.keys()], epic, base, trees, signs };
  yield await judge(bench, now, teamTips, signal).catch(failureOf);

  for (const remote of new Set([team, work])) {
    const left = await remote.cleanUp();
    if (left.length === 0) continue;
    yield warning(
      `${remote.url} did not let these trial branches be deleted: ${left.join(", ")}. Drover's old branches will stay too.`,
      `Have someone who may run: ${commandLine("git", "push", "--delete", remote.url, ...left)}\n"--skip push" makes no more of them.`,
    );
  }
}

async function judge(bench: Bench, now: PushSettings, tips: Tips, signal: AbortSignal): Promise<Finding> {
  const { refused, refusedForce } = await tryEpic(bench, now);
  if (refusedForce) {
    return warning(
      `Each heartbeat replaces the last, which this remote does not allow, so the janitor will report that no drive runs. ${told(refusedForce)}`,
      `Allow force pushes to ${HEARTBEAT_BRANCH}, or set "workRemote: local" in drover.yaml.`,
    );
  }
  if (!refused) return passed("A commit of each kind was pushed with no prompt, under names like Drover's.");

  const accepts = async (settings: PushSettings): Promise<boolean> =>
    !signal.aborted && !(await tryEpic(bench, settings)).refused;
  const cure = await findCure(now, foldersToTry(tips.keys(), refused.reasons), accepts);
  if (signal.aborted) return unchecked("It was stopped.");
  const keys = cure ? changedKeys(now, cure) : [];
  if (keys.length > 0)
    return failed(
      told(refused),
      `The push was accepted with these settings. Put them in drover.yaml:\n${keys.join("\n")}`,
    );
  if (cure)
    return warning(`${told(refused)}\nIt then accepted the same.`, "Run this again, to see if that was an outage.");
  return failed(
    told(refused),
    `No other style, sign-off, history, folder of branches or work remote was accepted either. Check that you may push there, and whether it wants signed commits (git config commit.gpgsign true), another user.email, or names that "branches" or the epic's id must match. See docs/team-rules.md.`,
  );
}

function told({ url, branches, reasons }: Refused): string {
  return `${url} refused a trial push of ${branches.join(", ")}:\n${reasons}`;
}

/** The check of the tracker reports one that cannot be read. */
async function someEpic({ tracker }: Context): Promise<string> {
  const epics = await tracker.epics().catch((): string[] => []);
  return epics.findLast((id) => /^\w+([.-]\w+)*$/.test(id)) ?? "E1";
}

/** Git cannot have both a branch `epic` and a branch `epic/E1`. */
function branchInTheWay(now: PushSettings, epic: string, tips: Record<"team" | "work", Tips>): Finding | undefined {
  const named = (pattern: string): string => pattern.replace("{epic}", () => epic).replace("{ticket}", "T1");
  const others = [named(now.branches.ticket), journalBranch(epic), LEASE_BRANCH];
  const rules = { ...now, workRemote: now.workRemote !== undefined };
  for (const { name, remote } of plannedBranches(named(now.branches.epic), others, rules)) {
    const found = [...tips[remote].keys()].find((branch) => name.startsWith(`${branch}/`));
    if (!found) continue;
    const setting = name.startsWith("drover/") ? "workRemote" : "branches";
    const detail = `The remote has a branch named "${found}", so git cannot make any under ${found}/.`;
    return failed(detail, `Rename that branch, or set "${setting}" in drover.yaml.`);
  }
  return undefined;
}
