import { statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import { logFolder } from "../adapters/local-workers.js";
import { isoTime } from "../clock.js";
import { freeDeadLanes } from "../driver/reconcile/dead-lanes.js";
import { cleanUpAfter, deadRuns, stopOrphans } from "../driver/reconcile/dead-runs.js";
import { newRun } from "../driver/run/run.js";
import { isOver } from "../epic/model/state.js";
import { areLogsSpent, digestOf, findingsOf, type HealthFinding, spentBranches } from "../epic/views/health.js";
import { messageOf } from "../errors.js";
import { namesIn } from "../files.js";
import { type Journal, openJournal, ownEpicsIn } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import type { Context } from "./context.js";
import { exportEvidence } from "./evidence.js";
import { recordMerge } from "./record-merge.js";

const heartbeatSchema = z.object({ at: z.iso.datetime() });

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

interface Sweep {
  findings: HealthFinding[];
  digest: string;
  repairs: Repairs;
  /** The chores that failed. One that fails does not stop the others. */
  failures: { chore: string; why: string }[];
}

/** Repairs and reports. It takes no lease and never advances a ticket, so it is safe beside a live driver. */
export async function janitor(context: Context): Promise<Sweep> {
  const { ports, policy } = context;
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
  await chore("tear down after dead runs", () => freeDeadLanes(context));
  const tips = await ports.remote.tips();
  const journals: Journal[] = [];
  for (const id of new Set([...(await ownEpicsIn(ports, tips)), ...ports.host.unmergedEpics()])) {
    await chore(`tidy ${id}`, async () => {
      const journal = await openJournal(ports, id, tips);
      journals.push(journal);
      await recordMerge(context, journal, tips);
      if (isOver(journal.epic)) await clearAway(context, journal, tips, repairs);
    });
  }
  repairs.removedWorktrees = (await chore("remove warm worktrees", () => ports.worktrees.emptyPools())) ?? 0;
  const epics = journals.map(({ epic }) => epic);

  // Before the first drive there may be no store, and only a driver makes one.
  const opening = context.openLeases().then(async (store) => ({ store, live: (await store.list()).leases }));
  const leases = await (epics.some(({ owner }) => owner)
    ? chore("read the leases", () => opening)
    : opening.catch(() => undefined));
  if (leases) {
    await chore("expire leases", async () => {
      repairs.expiredLeases = (await leases.store.expire()).expired.length;
    });
    repairs.evidenceEvents = (await chore("export evidence", () => exportEvidence(context, leases.store))) ?? 0;
  }
  const heartbeatAt = await chore("read the heartbeat", () => lastHeartbeat(context, tips));
  // No object is dropped: a dead run's worktree may hold commits that no ref names.
  await chore("pack the clone", () => context.clone.git.run(["repack", "-d", "-q", "-n", "--geometric=2"]));

  const nowMs = ports.clock.now();
  const liveRuns = new Set(leases?.live.flatMap(({ metadata }) => metadata.run ?? []));
  for (const run of deadRuns(ports)) liveRuns.delete(run);
  const findings = findingsOf({ epics, liveRuns, heartbeatAt, nowMs }, policy);
  const failed = failures.map(({ chore, why }) => `Could not ${chore}: ${why}`);
  const digest = [digestOf(findings, nowMs), ...failed].filter(Boolean).join("\n");
  if (digest) {
    const key = `digest:${isoTime(nowMs).slice(0, 10)}`;
    const escalation = { kind: "digest", key, epic: null, why: digest, command: "drover status" } as const;
    await chore("send the digest", () => ports.notify(escalation));
  }
  return { findings, digest, repairs, failures };
}

async function clearAway(context: Context, journal: Journal, tips: Tips, repairs: Repairs): Promise<void> {
  const { ports, home } = context;
  const { epic } = journal;
  const dead = ports.host.manifests().filter((manifest) => manifest.dead && manifest.epic === epic.id);
  const run = newRun(context, journal, "observer");
  await cleanUpAfter(run, dead).finally(() => run.workspaces.close());
  repairs.removedRuns.push(...dead.map(({ run }) => run));

  const logs = logFolder(home, epic.id, "");
  for (const dispatch of namesIn(logs)) {
    const written = statSync(join(logs, dispatch), { throwIfNoEntry: false });
    if (!written || !areLogsSpent(epic, written.mtimeMs, ports.clock.now())) continue;
    await rm(join(logs, dispatch), { recursive: true, force: true });
    repairs.removedLogs++;
  }

  const moves = spentBranches(epic, tips, ports.clock.now()).map(({ branch, tip }) => ({
    branch,
    from: tip,
    to: null,
  }));
  if (moves.length > 0 && (await ports.remote.push(moves)))
    repairs.removedBranches.push(...moves.map(({ branch }) => branch));
}

async function lastHeartbeat({ ports, clone }: Context, tips: Tips): Promise<string | undefined> {
  if (!tips.has(HEARTBEAT_BRANCH)) return undefined;
  await ports.remote.fetch([HEARTBEAT_BRANCH]);
  const body = await clone.git.run([
    "log",
    "-1",
    "--format=%b",
    (clone.work ?? clone).tracking + HEARTBEAT_BRANCH,
    "--",
  ]);
  return heartbeatSchema.parse(JSON.parse(body)).at;
}
