import type { Event } from "../../epic/model/events.js";
import { epicBranch } from "../../epic/model/names.js";
import { headOf, isOver } from "../../epic/model/state.js";
import { isReadyToMerge } from "../../epic/rules/epic-state.js";
import { isOfferStale, listedAs, offerAgain } from "../../epic/rules/offered-branch.js";
import { BranchMovedError } from "../../journal/errors.js";
import type { Tips } from "../../journal/port.js";
import { parkedFor, pickPush, pickWhole, standingOf, takenIn, whyLost } from "../offering/take-in.js";
import type { Run } from "../run/run.js";
import { hasStrayed } from "./epic-branch.js";
import { baseNews } from "./tracker-and-forge.js";

/** Whether the offered branch may need attention. A push that comes during a revision waits for the next offer. */
function isDue({ journal: { epic }, policy }: Run, tips: Tips, takeOver: boolean): boolean {
  const { offered } = epic;
  if (isOver(epic) || epic.running?.step === "epic-pr" || hasStrayed(epic, tips)) return false;
  if (isOfferStale(epic, policy, tips)) return true;
  if (!offered?.settled || tips.get(listedAs(offered.branch, policy)) === offered.settled.sha) return false;
  // If the last push failed `verify`, the next may be its cure.
  return takeOver || offered.of === epic.head || epic.unproved.length > 0;
}

/**
 * Takes in what a person pushed to the offered branch. One that was rewritten or deleted parks the epic, unless a person
 * says to take it over. Whatever else is amiss is left to the step that offers it.
 */
export async function auditOffered(run: Run, seen: Tips, takeOver = false): Promise<void> {
  if (!isDue(run, seen, takeOver)) return;
  const { journal, recorder, ports } = run;
  // The listing may be older than Drover's own last push. And a forge deletes a branch that it has merged.
  const tips = await journal.refresh();
  const { offered, head } = journal.epic;
  if (!isDue(run, tips, takeOver) || (await isMerged(run, tips))) return;
  const append = (decide: () => Event[], to?: string): Promise<unknown> =>
    recorder
      .append((epic) => {
        if (epic.offered !== offered || epic.head !== head || epic.running?.step === "epic-pr") return [];
        return to ? run.epicBranch.advance(epic, to, decide()) : decide();
      })
      .catch((error: unknown) => {
        // The next re-scan finds what a person has pushed to the epic branch meanwhile.
        if (!(error instanceof BranchMovedError)) throw error;
      });
  const again = (): Event[] => offerAgain(journal.epic);
  const park = (error: string): Promise<unknown> => append(() => parkedFor(journal.epic, error));
  if (!offered?.settled) return void (await append(again));

  const { branch, settled } = offered;
  const standing = await standingOf(run, run.journal.epic, branch, tips);
  if (standing.kind === "missing" && !takeOver && isReadyToMerge(journal.epic))
    return void (await park(whyLost(branch, "deleted", settled.sha)));
  if (standing.kind === "rewritten" && !takeOver) return void (await park(whyLost(branch, "rewritten", settled.sha)));
  if (standing.kind !== "pushed" && standing.kind !== "rewritten") return void (await append(again));

  const isKnown = (await ports.history.has(standing.from)) && (await ports.history.has(headOf(journal.epic)));
  const picked = isKnown && (await (standing.kind === "pushed" ? pickPush : pickWhole)(run, standing, tips));
  if (picked && "commits" in picked) {
    const { commits } = picked;
    const events = await takenIn(run, standing, commits);
    await append(() => [...again(), ...events], commits.at(-1));
  } else if (standing.kind === "rewritten") {
    const remedy = `Put what should stay on ${epicBranch(journal.epic)}, rename or delete ${branch}, and take over again.`;
    await park(`${branch} was rewritten in a way that cannot be taken in here. ${remedy}`);
  } else await append(again);
}

async function isMerged(run: Run, tips: Tips): Promise<boolean> {
  return (await baseNews(run, run.journal.epic, tips)).some(({ type }) => type === "epic-merged");
}
