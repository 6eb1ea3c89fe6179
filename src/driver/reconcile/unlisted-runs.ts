import { ticketUnit } from "../../epic/model/names.js";
import { DroverError } from "../../errors.js";
import type { Ports } from "../ports.js";
import type { Run } from "../run/run.js";
import { ticketOfWorktree } from "../run/workspaces.js";
import { captureWork } from "../steps/capture.js";

/**
 * Saves what it can of the runs on this host that have lost their manifests, and removes them. Nothing says what their
 * workers were doing, or that their worktrees were whole, so their files go to `saved/` branches and never to a ticket's.
 * Only a driver may call this: its lease proves that no other run on its epic is still wanted.
 */
export async function salvageUnlistedRuns(run: Run): Promise<void> {
  const { host, report } = run.ports;
  const tickets = [...run.journal.epic.tickets.values()];
  for (const unlisted of host.unlistedRuns?.() ?? []) {
    const isWorking = tickets.some(({ running }) => running?.remote && running.run === unlisted.run);
    if (unlisted.run === run.id || isWorking || (await isOnAnotherEpic(run, unlisted.run))) continue;
    let saved = true;
    for (const ticket of unlisted.worktrees.flatMap((name) => ticketOfWorktree(name) ?? [])) {
      await salvage(run, unlisted.run, ticket).catch((error: unknown) => {
        if (!(error instanceof DroverError) || error.code !== "failure") throw error;
        saved = false;
        const path = run.workspaces.leftBy(unlisted.run, ticket)?.path;
        report({ type: "note", text: `The files in ${path} could not be saved, and stay there: ${error.message}` });
      });
    }
    if (saved) await run.workspaces.forget(unlisted.run, false);
  }
}

/** Releases the leases of a dead run of this host that has lost its manifest. False if it is no such run. */
export async function releaseUnlistedRun({ host, leases }: Ports, run: string): Promise<boolean> {
  const keys = host.keysOfUnlisted?.(run) ?? [];
  if (keys.length === 0) return false;
  const held = async (): Promise<string[]> =>
    (await leases.list()).leases.flatMap(({ unit, metadata }) => (metadata.run === run ? unit : []));
  for (const unit of await held()) {
    for (const key of keys) if ((await leases.release({ unit, key, reason: "DEAD" })).outcome === "released") break;
  }
  return (await held()).length === 0;
}

/** Whether the run holds the lease of another epic, or of a ticket of one that may be driven beside this one. */
async function isOnAnotherEpic({ ports, journal: { epic } }: Run, id: string): Promise<boolean> {
  const held = (await ports.leases.list()).leases.filter(({ metadata }) => metadata.run === id);
  return held.some(
    ({ unit }) => unit.startsWith("driver:") || (epic.hasOwnLease && !unit.startsWith(ticketUnit(epic, ""))),
  );
}

async function salvage(run: Run, id: string, ticket: string): Promise<void> {
  const { epic } = run.journal;
  const worktree = run.workspaces.leftBy(id, ticket);
  if (!worktree) return;
  await run.commits.fetchNamed();
  const subject = epic.tickets.get(ticket);
  const start = subject?.head ?? subject?.base ?? epic.head;
  if (!start) throw new DroverError("failure", `${epic.id} has no branch yet to save them on.`, "");
  const message = `${ticket}: save the files of a run that lost its manifest`;
  const { head } = await captureWork(run, worktree, ticket, start, message);
  if (await run.ports.history.differ(start, head)) await run.commits.keepAside(ticket, head);
}
