import type { Place } from "../run/merge-queue.js";
import type { Run } from "../run/run.js";
import type { Verification } from "../run/workspaces.js";
import { Background } from "./background.js";
import type { Candidate } from "./candidate.js";

/** Verifies a queued ticket's candidate, and tells those behind whether to build on it. */
export class VerifyAhead {
  /** That of the present candidate. */
  outcome: Verification | undefined;
  readonly background: Background;
  private due: Candidate | undefined;

  constructor(
    private readonly run: Run,
    private readonly place: Place,
  ) {
    this.background = new Background(() => this.showState());
  }

  /** Forgets the last candidate, and stops its verify. */
  turnTo(candidate: Candidate | undefined): void {
    void this.background.stop();
    this.outcome = candidate?.isProved ? { kind: "passed", flake: false } : undefined;
    this.due = this.outcome ? undefined : candidate;
    this.showState();
  }

  startIfDue(): void {
    const { run, place, due } = this;
    if (!due || this.background.isBusy || !run.queue.hasSlotFor(place)) return;
    this.due = undefined;
    this.background.start(async (signal) => {
      const show = (isGood: boolean): void => {
        if (signal.aborted) return;
        place.built = { base: due.base, sha: isGood ? due.sha : undefined };
        run.queue.wake();
      };
      const outcome = await run.workspaces.verify({ ...place.stepRun, signal }, due.head, () => show(false));
      show(outcome.kind === "passed");
      if (!signal.aborted) this.outcome = outcome;
    });
    this.showState();
  }

  private showState(): void {
    this.place.verify = this.background.isBusy ? "running" : this.due && "due";
    this.run.queue.wake();
  }
}
