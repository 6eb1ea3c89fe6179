import { isoTime } from "../clock.js";
import { isOver } from "../epic/model/state.js";
import { areLogsSpent, digestOf, findingsOf, type HealthFinding, spentBranches } from "../epic/views/health.js";
import { messageOf } from "../errors.js";
import { type Journal, openJournal, ownEpicsIn } from "../journal/journal.js";
import type { Move, Tips } from "../journal/port.js";
import type { History, Upkeep } from "./ports.js";
import { freeDeadLanes } from "./reconcile/dead-lanes.js";
import { cleanUpAfter, deadRuns, stopOrphans } from "./reconcile/dead-runs.js";
import { recordMerge } from "./reconcile/record-merge.js";
import { newRun, type Setting, settingFor } from "./run/run.js";

export interface Repairs {
  expiredLeases: number;
  evidenceEvents: number;
  removedBranches: string[];
  /** Dead runs whose worktrees were removed. */
  removedRuns: string[];
  removedLogs: number;
  /** Warm worktrees that no run was using. */
  removedWorktrees: number;
}

export interface Sweep {
  findings: HealthFinding[];
  digest: string;
  repairs: Repairs;
  /** The chores that failed. One that fails does not stop the others. */
  failures: { chore: string; why: string }[];
}

/** The janitor's round: it repairs and reports. It takes no lease and never advances a ticket, so it is safe beside a live driver. */
export async function sweep(setting: Setting, upkeep: Upkeep): Promise<Sweep> {
  const { ports } = setting;
  const repairs: Repairs = {
    expiredLeases: 0,
    evidenceEvents: 0,
    removedBranches: [],
    removedRuns: [],
    removedLogs: 0,
    removedWorktrees: 0,
  };
  const failures: Sweep["failures"] = [];
  const chore = <T>(name: string, work: () => Promise<T>): Promise<T | undefined> =>
    work().catch((error: unknown) => void failures.push({ chore: name, why: messageOf(error) }));

  // This comes first, since a dead run's agent goes on spending even while the remote is out of reach.
  await chore("stop orphaned workers", () => stopOrphans(ports));
  await chore("tear down after dead runs", () => freeDeadLanes(setting));
  const tips = await ports.remote.tips();
  const journals: Journal[] = [];
  for (const id of new Set([...(await ownEpicsIn(ports, tips)), ...ports.host.unmergedEpics()])) {
    await chore(`tidy ${id}`, async () => {
      const journal = await openJournal(ports, id, tips);
      journals.push(journal);
      await recordMerge(setting, journal, tips);
      if (isOver(journal.epic)) await clearAway(setting, upkeep, journal, tips, repairs);
    });
  }
  repairs.removedWorktrees = (await chore("remove warm worktrees", () => ports.worktrees.emptyPools())) ?? 0;
  const epics = journals.map(({ epic }) => epic);

  // Before the first drive there may be no store, and only a driver makes one.
  const opening = upkeep.liveLeases();
  const leases = await (epics.some(({ owner }) => owner)
    ? chore("read the leases", () => opening)
    : opening.catch(() => undefined));
  if (leases) {
    await chore("expire leases", async () => {
      repairs.expiredLeases = await upkeep.expireLeases();
    });
    repairs.evidenceEvents = (await chore("export evidence", () => upkeep.exportEvidence())) ?? 0;
  }
  const heartbeatAt = await chore("read the heartbeat", () => upkeep.lastHeartbeat(tips));
  await chore("pack the clone", () => upkeep.packClone());

  const nowMs = ports.clock.now();
  const liveRuns = new Set(leases?.flatMap(({ metadata }) => metadata.run ?? []));
  for (const run of deadRuns(ports)) liveRuns.delete(run);
  const findings = findingsOf({ epics, liveRuns, heartbeatAt, nowMs }, (epic) => settingFor(setting, epic).policy);
  const failed = failures.map(({ chore, why }) => `Could not ${chore}: ${why}`);
  const digest = [digestOf(findings, nowMs), ...failed].filter(Boolean).join("\n");
  if (digest) {
    const key = `digest:${isoTime(nowMs).slice(0, 10)}`;
    const escalation = { kind: "digest", key, epic: null, why: digest, command: "drover status" } as const;
    await chore("send the digest", () => ports.notify(escalation));
  }
  return { findings, digest, repairs, failures };
}

async function clearAway(
  setting: Setting,
  upkeep: Upkeep,
  journal: Journal,
  tips: Tips,
  repairs: Repairs,
): Promise<void> {
  const { ports } = setting;
  const { epic } = journal;
  const dead = ports.host.manifests().filter((manifest) => manifest.dead && manifest.epic === epic.id);
  const run = newRun(setting, journal, "observer");
  await cleanUpAfter(run, dead).finally(() => run.workspaces.close());
  repairs.removedRuns.push(...dead.map(({ run }) => run));

  repairs.removedLogs += await upkeep.removeLogs(epic.id, (writtenAtMs) =>
    areLogsSpent(epic, writtenAtMs, ports.clock.now()),
  );

  const spent = spentBranches(epic, tips, ports.clock.now());
  if (spent.some(({ ifIn }) => ifIn)) await run.commits.fetch();
  const moves: Move[] = [];
  for (const { branch, tip, ifIn } of spent)
    if (!ifIn || (await hasWorkOf(ports.history, ifIn, tip))) moves.push({ branch, from: tip, to: null });
  if (moves.length > 0 && (await ports.remote.push(moves)))
    repairs.removedBranches.push(...moves.map(({ branch }) => branch));
}

async function hasWorkOf(history: History, merge: string, tip: string): Promise<boolean> {
  return (await history.has(merge)) && (await history.has(tip)) && (await history.landing(tip, merge)) === "landed";
}
