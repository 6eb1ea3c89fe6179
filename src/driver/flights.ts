import type { Clock } from "../clock.js";
import { type Dispatch, isCurrent } from "./rules/outcomes.js";
import type { Run } from "./run.js";
import { perform } from "./steps/perform.js";

interface Flight {
  dispatch: Dispatch;
  stop: AbortController;
  landed: Promise<void>;
}

/** The steps that a run has in flight, and the one place where its loop waits. */
export class Flights {
  private readonly flights = new Set<Flight>();
  private alarm = new AbortController();
  private failure: { error: unknown } | undefined;

  constructor(private readonly run: Run) {
    run.journal.listeners.add(() => {
      for (const { dispatch, stop } of this.flights) if (!isCurrent(run.journal.epic, dispatch)) stop.abort();
    });
  }

  get size(): number {
    return this.flights.size;
  }

  /** Something has happened since the loop last looked, or is about to. It should look again before it dispatches. */
  get unsettled(): boolean {
    return this.alarm.signal.aborted || [...this.flights].some(({ stop }) => stop.signal.aborted);
  }

  has(ticket: string): boolean {
    return [...this.flights].some(({ dispatch }) => dispatch.ticket === ticket);
  }

  launch(dispatch: Dispatch): void {
    const stop = new AbortController();
    const landed = perform(this.run, { ...dispatch, signal: stop.signal })
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => {
        this.flights.delete(flight);
        this.wake();
      });
    const flight = { dispatch, stop, landed };
    this.flights.add(flight);
  }

  readonly wake = (): void => this.alarm.abort();

  /** Until a step lands, `wake` is called, or (false) the time is up. It throws what a step threw. */
  async wait(clock: Clock, ms: number): Promise<boolean> {
    if (!this.alarm.signal.aborted) await clock.sleep(ms, this.alarm.signal);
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
    for (const { stop } of this.flights) stop.abort();
    await Promise.all([...this.flights].map(({ landed }) => landed));
  }
}
