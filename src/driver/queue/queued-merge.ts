import type { Event, EventOf } from "../../epic/model/events.js";
import { type Epic, headOf, type Ticket, ticketOf } from "../../epic/model/state.js";
import { stoppedByGuard, withObjections } from "../../epic/rules/guards.js";
import { type Ending, ended, isCurrent } from "../../epic/rules/outcomes.js";
import { verified } from "../../epic/rules/proofs.js";
import { type Footing, isAtFault } from "../../epic/rules/queue.js";
import { isQueueMoving, mayLand, mayQueue } from "../../epic/rules/select.js";
import type { Objection } from "../../guards/objections.js";
import type { Place } from "../run/merge-queue.js";
import type { Run } from "../run/run.js";
import { endWithWork } from "../steps/push-work.js";
import { withEpicMergedIn } from "../steps/update-from-epic.js";
import { unverified } from "../steps/verify.js";
import { build, type Candidate, type Obstacle } from "./candidate.js";
import { land } from "./land.js";
import { ReviewAhead } from "./review-ahead.js";
import { VerifyAhead } from "./verify-ahead.js";

const CHANGED = "Something changed before the merge.";

/** One ticket's time in the merge queue. It keeps a candidate built on whatever is ahead, until it lands or drops out. */
export class QueuedMerge {
  private readonly verify: VerifyAhead;
  private readonly review: ReviewAhead | undefined;
  /** The ticket as it joined. */
  private readonly ticket: Ticket;
  private objections: Objection[] = [];
  private built: Candidate | Obstacle | undefined;
  /** The last landed head that it was seen not to conflict with. */
  private fits: string | undefined;

  constructor(
    private readonly run: Run,
    private readonly place: Place,
  ) {
    this.verify = new VerifyAhead(run, place);
    // A task's merges get no coherence review.
    this.review = run.policy.coherence === "ahead" && !run.journal.epic.task ? new ReviewAhead(run, place) : undefined;
    this.ticket = { ...ticketOf(run.journal.epic, place.ticket) };
  }

  /** Returns when the step has ended. `objections` are the guards' notes, which go with the merge. */
  async wait(objections: Objection[]): Promise<void> {
    this.objections = objections;
    await this.run.queue.until(this.place.stepRun.signal, () => this.advance());
  }

  /** Those behind are rebuilt at once, while this one's workers stop. */
  async leave(): Promise<void> {
    this.run.queue.leave(this.place);
    await Promise.all([this.verify.background.stop(), this.review?.background.stop()]);
  }

  /** Does what can be done now. True once the step has ended. */
  private async advance(): Promise<boolean> {
    const { queue } = this.run;
    this.verify.background.check();
    this.review?.background.check();
    const footing = queue.footingOf(this.place);
    if (this.built && this.built.base !== footing?.base) this.turnTo(undefined);
    this.review?.discardIfStale(footing);
    if (this.place.stepRun.signal.aborted) return this.putOff("Asked to stop.");
    if (!this.mayStay()) return this.putOff(CHANGED);
    if (!footing) return false;
    if (this.built)
      return this.built.kind === "built" ? this.prove(this.built, footing) : this.meet(this.built, footing);
    if (footing.ahead.length < queue.window.size) this.turnTo(await build(this.run, this.ticket, footing.base));
    return false;
  }

  /** In a queue that has stopped, a ticket stays only to land at once. Otherwise the run could never exit. */
  private mayStay(): boolean {
    const { journal, policy, queue } = this.run;
    const { epic } = journal;
    const ticket = ticketOf(epic, this.ticket.id);
    if (!mayQueue(epic, ticket, policy) || this.isEdited(epic) || this.review?.isStuck) return false;
    if (isQueueMoving(epic, policy, queue.reviewing.size) && !queue.pace.isEnding()) return true;
    return queue.placesBefore(this.place).length === 0 && mayLand(epic, ticket, policy);
  }

  /** The guards' answer and the merge's message rest on the ticket's record. */
  private isEdited(epic: Epic): boolean {
    return ticketOf(epic, this.ticket.id).record !== this.ticket.record;
  }

  private turnTo(built: Candidate | Obstacle | undefined): void {
    const candidate = built?.kind === "built" ? built : undefined;
    this.built = built;
    this.place.built = built && { base: built.base, sha: candidate?.sha };
    this.verify.turnTo(candidate);
  }

  /** What stands between the ticket and the landed head ends the step. Anything else waits for the tickets ahead. */
  private async meet(obstacle: Obstacle, footing: Footing): Promise<boolean> {
    const head = headOf(this.run.journal.epic);
    if (isAtFault(footing)) return this.endAt(obstacle);
    if (obstacle.kind !== "conflict" || this.fits === head) return false;
    const work = await withEpicMergedIn(this.run, this.ticket, head);
    this.fits = head;
    return work?.conflicts.length ? this.endAt({ kind: "conflict", base: head, work }) : false;
  }

  private endAt(obstacle: Obstacle): Promise<boolean> {
    const { work } = obstacle;
    return this.end(work, (ending) =>
      obstacle.kind === "conflict"
        ? [ended(ending, "stopped", `Conflicts in ${work.conflicts.join(", ")}.`)]
        : stoppedByGuard(ending, obstacle.stops, [{ type: "moved", ticket: this.ticket.id, to: "verify" }]),
    );
  }

  private async prove(candidate: Candidate, footing: Footing): Promise<boolean> {
    const { journal, policy, queue } = this.run;
    const { outcome } = this.verify;
    if (outcome && outcome.kind !== "passed") {
      if (outcome.kind === "failed" && !isAtFault(footing)) return false;
      if (outcome.kind === "failed") queue.window.halve();
      return this.end(isAtFault(footing) ? candidate.work : undefined, (ending) => unverified(ending, outcome));
    }
    const isNext = footing.isFirst && mayLand(journal.epic, ticketOf(journal.epic, this.ticket.id), policy);
    // No lane starts while a merge has no verdict, so those that can start do so first.
    if (outcome && isNext && (this.review ? this.review.isReady : !queue.pace.isStarting()))
      return this.land(candidate);
    this.verify.startIfDue();
    await this.review?.keepUp(candidate);
    return false;
  }

  private async land(candidate: Candidate): Promise<boolean> {
    const { run, review, place } = this;
    const { ticket, stepRun } = place;
    const { sha, changed } = candidate;
    const merged: EventOf<"merged"> = { type: "merged", ticket, sha, found: false, changed };
    const landing = await land(run, stepRun, candidate, (epic) => {
      if (this.isEdited(epic) || review?.isReady === false) return undefined;
      return [
        ...this.proofOf(candidate),
        ...withObjections([ended(stepRun, "passed", "")], this.objections),
        merged,
        ...(review?.eventsFor(epic, merged) ?? []),
      ];
    });
    if (landing === "overtaken") return false;
    if (landing === "moved") return this.putOff(CHANGED);
    if (landing === "questioned") return this.putOff(CHANGED, { type: "moved", ticket, to: "checks" });
    if (ticketOf(run.journal.epic, ticket).mergeSha === sha) run.queue.noteLanding(place);
    return true;
  }

  private proofOf({ head, isProved }: Candidate): Event[] {
    const { outcome } = this.verify;
    return outcome?.kind === "passed" && !isProved
      ? [verified(this.run.policy, this.ticket.id, head, outcome.flake)]
      : [];
  }

  /** Leaves at no attempt. A pass on the landed head is recorded, so that a later run need not repeat it. */
  private putOff(why: string, ...more: Event[]): Promise<boolean> {
    const { built } = this;
    const { epic } = this.run.journal;
    const onHead = built?.kind === "built" && built.base === epic.head ? built : undefined;
    const proof = onHead && isCurrent(epic, this.place.stepRun) ? this.proofOf(onHead) : [];
    const work = proof.length > 0 ? onHead?.work : undefined;
    return this.end(work, (ending) => [...proof, ended(ending, "stopped", why), ...more]);
  }

  private async end(work: Candidate["work"], decide: (ending: Ending) => Event[]): Promise<boolean> {
    await this.leave();
    await endWithWork(this.run, this.place.stepRun, work, decide);
    return true;
  }
}
