import { suppose } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import { epicBranch, short } from "../../epic/model/names.js";
import { type Epic, unfinished } from "../../epic/model/state.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import { BranchMovedError } from "../../journal/errors.js";
import type { Tips } from "../../journal/port.js";
import type { Run, Setting } from "../run/run.js";
import { baseTip } from "../steps/preflight.js";
import { foundCommits } from "./found-commits.js";
import { fateOf, lostMerges } from "./purged-commits.js";

/** Whether the epic branch is anywhere but where the journal left it. */
export function hasStrayed(epic: Epic, tips: Tips): boolean {
  return epic.head !== null && !epic.closed && tips.get(epicBranch(epic)) !== epic.head;
}

/**
 * Records each commit on the epic branch that the journal does not name, as a merge that needs a pass and a verdict. A
 * branch that was rewritten or deleted parks the epic, unless a person says to take it over.
 */
export async function audit(run: Run, tips: Tips, takeOver = false): Promise<void> {
  const { journal, recorder, ports } = run;
  const { head } = journal.epic;
  if (head === null || !hasStrayed(journal.epic, tips)) return;
  const branch = epicBranch(journal.epic);
  const tip = tips.get(branch);
  const append = (decide: (epic: Epic) => Event[]): Promise<boolean> =>
    recorder.append((epic) => (epic.head === head ? decide(epic) : []));

  await run.commits.fetch();
  if (tip && (await ports.history.commonAncestor(head, tip)) === head) {
    const commits = await ports.history.since(head, tip);
    await append(await foundCommits(run, journal.epic, commits, "pushed"));
  } else if (takeOver) {
    await acceptRewrite(run, head, tips).catch((error: unknown) => {
      // A person has put the branch back meanwhile.
      if (!(error instanceof BranchMovedError)) throw error;
    });
    await audit(run, await journal.refresh());
  } else if ((await journal.refresh()).get(branch) === tip) {
    // It was read twice, since a listing can catch a push halfway.
    const error = `${branch} was ${tip ? "rewritten" : "deleted"}: it no longer holds ${short(head)}. Restore it, or take it over as it is.`;
    await append((epic) =>
      epic.environment?.error === error ? [] : [{ type: "environment-failed", error, takeOver: true }],
    );
  }
}

/** For those who only look: what the audit will record, if a person's push has reverted a ticket. Otherwise nothing. */
export async function unrecordedReverts(setting: Setting, epic: Epic, tips: Tips): Promise<Event[]> {
  const { history, remote } = setting.ports;
  const { head } = epic;
  const tip = tips.get(epicBranch(epic));
  if (!head || !tip || epic.merged || !hasStrayed(epic, tips)) return [];
  if (!(await history.has(tip))) await remote.fetch([epicBranch(epic)]);
  if ((await history.commonAncestor(head, tip)) !== head) return [];
  const events = (await foundCommits(setting, epic, await history.since(head, tip), "pushed"))(epic);
  return events.some(({ type }) => type === "reverted") ? events : [];
}

/** A deleted branch is put back. A rewritten one is taken as it is. */
async function acceptRewrite(run: Run, head: string, tips: Tips): Promise<void> {
  const { journal, recorder, ports } = run;
  const { history } = ports;
  const { epic } = journal;
  const branch = epicBranch(epic);
  const tip = tips.get(branch);
  const target = tip ?? ((await history.has(head)) ? head : baseTip(epic, tips));
  const sha =
    (await history.commonAncestor(head, target)) ??
    (await history.commonAncestor(baseTip(epic, tips), target)) ??
    target;
  const lost = await lostMerges(history, epic, sha);
  const found = await foundCommits(run, suppose(epic, lost, ""), await history.since(sha, target), "rewritten");
  const fates = new Map<string, Event>();
  for (const { id, mergeSha: proved, unmerged } of tip ? epic.tickets.values() : []) {
    // An earlier rewrite may have kept its merge, in a commit that never passed.
    const mergeSha = proved ?? (unmerged && epic.unproved.find(({ ticket }) => ticket === id)?.sha);
    if (mergeSha && lost.some((event) => event.type === "merge-lost" && event.sha === mergeSha))
      fates.set(id, await fateOf(history, epic, id, mergeSha, target));
  }
  await recorder.append((now) => {
    const events = [...lost, ...found(suppose(now, lost, ""))];
    const after = suppose(now, events, "");
    const unmerged = unfinished(after).filter(({ id }) => !awaitsProof(after, id));
    const all = [...events, ...unmerged.flatMap(({ id }) => fates.get(id) ?? [])];
    return tip ? all : run.epicBranch.creation(now, target, all);
  });
}
