import { journalBranch } from "../../epic/model/names.js";
import { type Epic, headOf, ticketOf } from "../../epic/model/state.js";
import { mayRunAgents } from "../../epic/rules/budget.js";
import { isCurrent } from "../../epic/rules/outcomes.js";
import { isOurShare } from "../../epic/rules/step-owner.js";
import { nextStep } from "../../epic/rules/ticket-state.js";
import { Journal } from "../../journal/journal.js";
import type { RemoteBranches } from "../../journal/port.js";
import { newRun, type Run } from "../run/run.js";
import { perform } from "../steps/index.js";

/**
 * Walks a ticket's deliver lane with the driver's own steps, against a journal that lives only in this process.
 * It gives the commit that passed its last review. `epic` is changed in place, and says why if there is none.
 */
export async function deliverPrivately(
  outer: Run,
  epic: Epic,
  ticket: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { ports, policy } = outer;
  const remote = writingNowhere(ports.remote, epic);
  const host = Object.create(ports.host, { loadFold: { value: () => ({ tip: "private", epic }) } });
  const journal = new Journal({ ...ports, remote, host }, epic.id);
  journal.listeners.add((entry) => ports.report({ type: "entry", epic, entry }));
  const run = newRun({ ...outer, ports: { ...ports, remote } }, journal, "worker", outer.id, outer.manifest);
  const subject = ticketOf(epic, ticket);
  const isDone = (): boolean => !isOurShare(policy, nextStep(subject, policy));

  while (!isDone() && !subject.halt && !run.recorder.parkCause && !signal.aborted && mayRunAgents(epic, policy)) {
    if (epic.unproved.length > 0 || subject.end) break;
    const started = { ticket, step: nextStep(subject, policy), dispatch: ports.id() };
    await run.recorder.append(() => [{ type: "step-started", ...started }]);
    await perform(run, { ...started, signal });
    if (subject.step === "spec" || isCurrent(epic, started)) break;
  }
  if (run.recorder.parkCause) await outer.recorder.park(run.recorder.parkCause);
  else await run.workspaces.remove({ ticket });
  if (isDone() && subject.step === "merge") return headOf(subject);
  if (subject.head) await run.commits.keepAside(ticket, subject.head);
  return undefined;
}

/** It fetches from the project's remote, and lets every push succeed without sending it. */
function writingNowhere(real: RemoteBranches, epic: Epic): RemoteBranches {
  const tips = new Map([[journalBranch(epic.id), "private"]]);
  return {
    tips: async () => tips,
    fetch: (prefixes) => real.fetch(prefixes),
    fetchJournal: async () => "private",
    entries: async () => [],
    seal: async () => "private",
    push: async () => true,
    beat: async () => undefined,
  };
}
