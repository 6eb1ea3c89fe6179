import type { Clock } from "../../clock.js";
import { isForkStep } from "../../epic/model/steps.js";
import { type Dispatch, isCurrent } from "../../epic/rules/outcomes.js";
import { isOneAtATime } from "../../epic/rules/queue.js";
import { isInterrupted } from "../../epic/rules/steering.js";
import type { Run } from "../run/run.js";
import { perform } from "../steps/index.js";

interface RunningStep {
  dispatch: Dispatch;
  stop: AbortController;
  landed: Promise<void>;
}

/** The steps that are running, and the one place where the loop waits. */
export class RunningSteps {
  private readonly steps = new Set<RunningStep>();
  private alarm = new AbortController();
  private isWaiting = false;
  private wantsAnotherRound = false;
  private failure: { error: unknown } | undefined;

  constructor(private readonly run: Run) {
    run.journal.listeners.add(({ by, events }) => {
      const next = "run" in by && by.run === run.id ? events.find((event) => event.type === "step-started") : undefined;
      for (const running of this.steps) {
        const ends = events.some(
          (event) => event.type === "step-ended" && event.dispatch === running.dispatch.dispatch,
        );
        if (next && ends) running.dispatch = { ticket: next.ticket, step: next.step, dispatch: next.dispatch };
        if (!this.isWanted(running.dispatch) || isInterrupted(run.journal.epic, running.dispatch)) running.stop.abort();
      }
    });
  }

  get size(): number {
    return this.steps.size;
  }

  get dispatches(): Dispatch[] {
    return [...this.steps].map(({ dispatch }) => dispatch);
  }

  /** Something has happened since the loop last looked, or is about to. It should look again before it dispatches. */
  get unsettled(): boolean {
    return this.alarm.signal.aborted || [...this.steps].some(({ stop }) => stop.signal.aborted);
  }

  /** Whether a step of the ticket's own lane is in flight. */
  has(ticket: string): boolean {
    return [...this.steps].some(({ dispatch }) => dispatch.ticket === ticket && !isForkStep(dispatch.step));
  }

  start(dispatch: Dispatch): void {
    const running = { dispatch, stop: new AbortController(), landed: Promise.resolve() };
    this.steps.add(running);
    running.landed = this.performEach(running)
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => {
        this.steps.delete(running);
        this.wake();
      });
  }

  /** Performs the step, and each one whose start was recorded with the end of the one before. */
  private async performEach(running: RunningStep): Promise<void> {
    for (;;) {
      const { dispatch } = running;
      // After a lost reply, the read that finds the step's start may also bring a cancellation or a takeover.
      if (!this.isWanted(dispatch)) return;
      if (isInterrupted(this.run.journal.epic, dispatch)) running.stop.abort();
      await perform(this.run, { ...dispatch, signal: running.stop.signal });
      if (running.dispatch === dispatch) return;
      // A merged ticket's lease is given back during the review of its merge.
      if (running.dispatch.ticket !== dispatch.ticket) this.wake();
      // A lane that moves on may free a slot or files for another.
      if (!isOneAtATime(this.run.policy)) this.askForAnotherRound();
    }
  }

  private isWanted(dispatch: Dispatch): boolean {
    return isCurrent(this.run.journal.epic, dispatch) && !this.run.recorder.isDeposed();
  }

  readonly wake = (): void => this.alarm.abort();

  /** Unlike `wake`, it lets the loop start all that it is starting. With many lanes, that would seldom get its turn. */
  private askForAnotherRound(): void {
    if (this.isWaiting) this.wake();
    else this.wantsAnotherRound = true;
  }

  /** Wakes the loop only if it waits, since `wake` would make it drop the step that it is starting. */
  nudge(): void {
    if (this.isWaiting && !this.unsettled) this.wake();
  }

  /** Waits until a step ends or `wake` is called. False if the time ran out first. It throws what a step threw. */
  async wait(clock: Clock, ms: number): Promise<boolean> {
    this.isWaiting = true;
    if (this.wantsAnotherRound) this.wake();
    this.wantsAnotherRound = false;
    // After the flag is set, so that a merge which waits for the loop can nudge it.
    this.run.queue.wake();
    if (!this.alarm.signal.aborted) await clock.sleep(ms, this.alarm.signal);
    this.isWaiting = false;
    const woken = this.alarm.signal.aborted;
    this.alarm = new AbortController();
    this.check();
    return woken;
  }

  check(): void {
    if (this.failure) throw this.failure.error;
  }

  /** Stops the workers, and waits until each step has saved its work or failed to. */
  async stopAll(): Promise<void> {
    for (const { stop } of this.steps) stop.abort();
    await Promise.all([...this.steps].map(({ landed }) => landed));
  }
}
