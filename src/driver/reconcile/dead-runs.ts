import type { Event, Work } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { crashed, type Ending, failed, failedForGood, isCurrent } from "../../epic/rules/outcomes.js";
import type { Manifest, WorkerRecord } from "../manifest.js";
import type { Ports } from "../ports.js";
import type { Run } from "../run/run.js";
import { captureWork } from "../steps/capture.js";
import { screenText } from "../steps/guards.js";
import { endWithWork } from "../steps/push-work.js";

/** Cleans up after this host's earlier runs: those that are dead, and those that this one has taken over from. */
export async function reap(run: Run): Promise<void> {
  // Another epic's work is left for that epic's driver, but its agents must not go on spending until then.
  if (run.recorder.reconciles) await stopOrphans(run.ports);
  const earlier = run.ports.host
    .manifests()
    .filter((other) => other.run !== run.id && run.recorder.cleansUpAfter(other));
  return cleanUpAfter(run, earlier);
}

/** Stops the workers of this host's dead runs. Their files stay, for the next run to save. */
export async function stopOrphans({ host, workers }: Ports): Promise<void> {
  const jobs = host.manifests().flatMap(({ dead, jobs }) => (dead ? jobs : []));
  await Promise.all(jobs.map(({ worker }) => workers.stop(worker)));
}

/** The runs of this host whose processes are gone, though their leases may not have run out yet. */
export function deadRuns({ host }: Ports): Set<string> {
  return new Set(host.manifests().flatMap(({ dead, run }) => (dead ? run : [])));
}

/** Stops their workers, saves their work, and only then frees their tickets. */
export async function cleanUpAfter(run: Run, earlier: (Manifest & { dead: boolean })[]): Promise<void> {
  const { lanes, workers } = run.ports;
  await Promise.all(earlier.flatMap(({ jobs }) => jobs.map(({ worker }) => workers.stop(worker))));
  for (const manifest of earlier) await lanes.cleaningUp(manifest.run, () => saveAndFree(run, manifest));
}

async function saveAndFree(run: Run, manifest: Manifest & { dead: boolean }): Promise<void> {
  const { host, leases } = run.ports;
  try {
    for (const record of manifest.jobs) await save(run, manifest, record);
  } catch (error) {
    // Another run on this host may have cleaned up first, and taken the worktrees away.
    if (host.manifests().some((other) => other.run === manifest.run)) throw error;
    return;
  }
  for (const { unit, key } of manifest.keys) await leases.release({ unit, key, reason: "REAPED" });
  if (manifest.dead) await run.workspaces.forget(manifest.run);
}

async function save(run: Run, manifest: Manifest, { ticket, step, dispatch, start }: WorkerRecord): Promise<void> {
  const worktree = run.workspaces.leftBy(manifest.run, ticket);
  if (ticket === null || start === null || step === "probe" || !worktree) return;
  const { epic } = run.journal;
  const stepRun = { ticket, step, dispatch };
  const recorder = run.recorder.inPlaceOf(manifest.run);
  const subject = manifest.epic === epic.id ? epic.tickets.get(ticket) : undefined;
  await run.commits.fetchNamed();

  if (step === "spec" || step === "plan") {
    const path = artifactPath(run.config.artifacts, epic, ticket, step);
    const draft = subject && (await worktree.read(path));
    const text = draft && (await screenText(run, ticket, path, draft)).masked;
    if (text)
      await recorder.end(stepRun, (ending): Event[] => [{ type: "draft-kept", ticket, text }, ...crashed(ending)]);
    return;
  }
  const { head, fault, needsPerson } = await captureWork(
    run,
    worktree,
    ticket,
    start,
    `${ticket} ${step}: save unfinished work`,
  );
  const fail = needsPerson ? failedForGood : failed;
  const decide = (ending: Ending): Event[] => (fault ? fail(ending, fault) : crashed(ending));
  if (head === start) {
    if (fault && subject && isCurrent(epic, stepRun)) await recorder.end(stepRun, decide);
    return;
  }
  const work: Work = { head, base: subject?.base ?? start, by: "agent", conflicts: [] };
  const { history } = run.ports;
  // A janitor elsewhere may have deleted a closed epic's branch before this clone had all of it.
  const isClearedAway = epic.closed && epic.head !== null && !(await history.has(epic.head));
  if (subject && isCurrent(epic, stepRun) && !isClearedAway)
    return endWithWork({ ...run, recorder }, stepRun, work, decide);
  // The head on record is out of reach if a person has deleted the ticket's branch.
  const recorded = subject?.head && (await history.has(subject.head)) && !(await history.differ(subject.head, head));
  if (!recorded) await run.commits.keepAside(ticket, head);
}
