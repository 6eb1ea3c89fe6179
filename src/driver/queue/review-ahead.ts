import { suppose } from "../../epic/fold/index.js";
import type { Event, EventOf } from "../../epic/model/events.js";
import { type Epic, ticketOf } from "../../epic/model/state.js";
import { mayRunAgents } from "../../epic/rules/budget.js";
import { judged } from "../../epic/rules/coherence.js";
import type { Dispatch } from "../../epic/rules/outcomes.js";
import { bearsOn, type Footing, type Sight, sightOf, stands } from "../../epic/rules/queue.js";
import { isQueueMoving, mayLand } from "../../epic/rules/select.js";
import type { Place } from "../run/merge-queue.js";
import type { Remarks } from "../run/recorder.js";
import type { Run } from "../run/run.js";
import { REVIEW } from "../run/worktree-pools.js";
import { askForVerdict, type Opinion } from "../steps/coherence.js";
import { Background } from "./background.js";
import type { Candidate } from "./candidate.js";

interface Review {
  step: Dispatch;
  sight: Sight;
  /** How often the review window had halved when it began. */
  halvings: number;
  opinion?: Opinion;
  remarks?: Remarks | undefined;
}

/** The coherence review of a queued ticket, under `coherence: ahead`. It enters the journal only when its turn comes. */
export class ReviewAhead {
  readonly background: Background;
  private review: Review | undefined;
  private count = 0;

  constructor(
    private readonly run: Run,
    private readonly place: Place,
  ) {
    this.background = new Background(run.queue.wake);
  }

  /** The ticket has no review, and none may start. */
  get isStuck(): boolean {
    return !this.review && !this.mayStart();
  }

  /** It has a verdict, which what has landed so far leaves standing. */
  get isReady(): boolean {
    return this.place.verdict !== undefined && this.holds(this.run.queue.footingOf(this.place));
  }

  discardIfStale(footing: Footing | undefined): void {
    if (!this.review || this.holds(footing)) return;
    const { reviewWindow } = this.run.queue;
    if (this.review.halvings === reviewWindow.halvings) reviewWindow.halve();
    this.forget();
  }

  /** Starts a review if one is due. One that came to no verdict is recorded, as the epic's failure, once its turn has come. */
  async keepUp(candidate: Candidate): Promise<void> {
    const { journal, queue } = this.run;
    const { review, place } = this;
    if (review?.opinion && !place.verdict && queue.footingOf(place)?.isFirst) await this.recordSetback(review);
    if (!this.footingIfDue(candidate)) return;
    // No step's start is on its way to the journal then, so the budget's count is exact.
    await journal.betweenWrites(() => {
      const footing = this.footingIfDue(candidate);
      if (footing) this.start(candidate, footing);
    });
  }

  /** The review and all that follows from its verdict, for the entry that lands the merge. */
  eventsFor(epic: Epic, merged: EventOf<"merged">): Event[] {
    const { review } = this;
    const { verdict } = this.place;
    if (!review || !verdict) return [];
    return [
      { type: "step-started", ...review.step },
      { type: "step-ended", ...review.step, outcome: "passed", text: verdict.summary, ...review.remarks },
      ...judged(suppose(epic, [merged], ""), this.run.policy, merged, verdict),
    ];
  }

  private holds(footing: Footing | undefined): boolean {
    return !!this.review && stands(this.run.journal.epic, this.place.ticket, this.review.sight, footing);
  }

  private mayStart(): boolean {
    const { journal, policy, queue } = this.run;
    return isQueueMoving(journal.epic, policy) && mayRunAgents(journal.epic, policy, queue.reviewing.size);
  }

  private footingIfDue({ base }: Candidate): Footing | undefined {
    const { place } = this;
    const { queue } = this.run;
    if (this.review || this.background.isBusy || place.stepRun.signal.aborted || !place.built?.sha) return undefined;
    const footing = queue.footingOf(place);
    if (footing?.base !== base || footing.ahead.length >= queue.reviewWindow.size || !this.mayStart()) return undefined;
    // It would be discarded as soon as that verdict landed.
    const isDoomed = queue
      .placesBefore(place)
      .some(({ built, verdict }) => built?.sha && verdict && bearsOn(verdict, place.ticket));
    return isDoomed ? undefined : footing;
  }

  private start({ sha }: Candidate, footing: Footing): void {
    const { run, place } = this;
    const { epic } = run.journal;
    const { reviewing, reviewWindow } = run.queue;
    const dispatch = `${place.stepRun.dispatch}-review-${++this.count}`;
    const step: Dispatch = { ticket: null, step: "coherence", dispatch };
    const review: Review = { step, sight: sightOf(epic, footing), halvings: reviewWindow.halvings };
    const worktree = freeName(reviewing);
    const unjudged = [...epic.unjudged, ...footing.ahead];
    this.review = review;
    reviewing.add(worktree);
    this.background.start(async (signal) => {
      let opinion: Opinion;
      try {
        opinion = await askForVerdict(run, { ...step, worktree, signal }, { sha, ticket: place.ticket }, unjudged);
        review.remarks = run.recorder.remarksOn(step);
        run.manifest.setWorker(dispatch, null);
      } finally {
        // Its cost is recorded now, since its verdict may never be.
        await run.recorder.recordSpending(step).finally(() => reviewing.delete(worktree));
      }
      if (signal.aborted) return;
      review.opinion = opinion;
      place.verdict = opinion.result;
    });
  }

  private async recordSetback({ step, opinion }: Review): Promise<void> {
    const { recorder, policy } = this.run;
    const recorded = await recorder.append((epic): Event[] =>
      opinion && mayLand(epic, ticketOf(epic, this.place.ticket), policy)
        ? [{ type: "step-started", ...step }, ...opinion.setback({ ...step, epic, policy })]
        : [],
    );
    if (recorded) this.forget();
  }

  private forget(): void {
    void this.background.stop();
    this.review = this.place.verdict = undefined;
    this.run.queue.wake();
  }
}

/** The lowest number that is free, so that a few worktrees serve every review. */
function freeName(taken: ReadonlySet<string>): string {
  for (let number = 0; ; number++) if (!taken.has(`${REVIEW}${number}`)) return `${REVIEW}${number}`;
}
