import type { Author, Event, EventOf } from "../../epic/model/events.js";
import type { Policy } from "../../epic/model/policy.js";
import type { Epic, Subject } from "../../epic/model/state.js";
import { admits } from "../../epic/rules/fence.js";
import { contentRefused, type Dispatch, type Ending, isCurrent } from "../../epic/rules/outcomes.js";
import { isParkCause, type ParkCause } from "../../epic/rules/step-owner.js";
import { RefusedContentError } from "../../journal/errors.js";
import { type Change, type Journal, partsOf } from "../../journal/journal.js";
import type { Move } from "../../journal/port.js";
import { listedClaim, type Manifest, succeeds } from "../manifest.js";
import type { Commits } from "./commits.js";

/** The start of the ticket's next step, if it can share the push that ends its last. */
type Chain = (epic: Epic, ticket: string, events: Event[]) => Event | undefined;

export type Remarks = Pick<
  EventOf<"step-ended">,
  "concerns" | "ignored" | "alreadyDone" | "check" | "skipped" | "agent" | "byFallback"
>;

/** Writes a run's entries in the journal. A driver may write about anything, a remote worker only about its tickets. */
export abstract class Recorder {
  /** What each dispatch has spent that the journal does not have yet. */
  private readonly unrecorded = new Map<string, Event[]>();
  private readonly remarks = new Map<string, Remarks>();
  /** Costs that wait for their turn in the journal. */
  private costs: { events: Event[]; recorded: Promise<unknown> } | undefined;
  private chain: Chain = () => undefined;

  constructor(
    readonly author: Author,
    protected readonly journal: Journal,
    protected readonly policy: Policy,
    protected readonly commits: Commits,
  ) {}

  /** Why this run takes no more steps, if that is not in the journal. */
  abstract readonly parkCause: ParkCause | undefined;
  /** Whether it is this run that takes in what people do to the branches. */
  abstract readonly reconciles: boolean;
  abstract park(cause: ParkCause): Promise<unknown>;
  /** Whether the journal names another driver in this one's place. */
  abstract isDeposed(): boolean;
  /** Whether another run has had a later lease on the ticket that these events are about. */
  abstract isOutrun(epic: Epic, events: Event[]): boolean;
  /** Whether it may end a step whose run has lost its lease. */
  abstract mayEnd(running: NonNullable<Subject["running"]>): boolean;
  /** Whether it is for this run to clean up after another on the same host. */
  abstract cleansUpAfter(other: Manifest & { dead: boolean }): boolean;
  /** The recorder that ends the steps of a run that it cleans up after. */
  abstract inPlaceOf(run: string): Recorder;
  /** Those of a step's closing events that this kind of run may write. */
  protected abstract ownPart(epic: Epic, events: Event[], moves: Move[]): Change;

  append(decide: (epic: Epic) => Change): Promise<boolean> {
    return this.journal.append(this.author, decide);
  }

  chainSteps(chain: Chain): void {
    this.chain = chain;
  }

  /** The cost of a step's agent. It is written with the step's end, whatever that turns out to be. */
  noteSpending({ dispatch }: Dispatch, events: Event[]): void {
    this.unrecorded.set(dispatch, events);
  }

  /** Records the cost of a step that the journal has not started. Costs that wait together share one entry. */
  async recordSpending({ dispatch }: Dispatch): Promise<void> {
    const spent = this.unrecorded.get(dispatch) ?? [];
    const events = this.costs?.events ?? [];
    events.push(...spent);
    this.costs ??= {
      events,
      recorded: this.append(() => {
        if (this.costs?.events === events) this.costs = undefined;
        return events;
      }),
    };
    await this.costs.recorded;
    this.unrecorded.delete(dispatch);
    this.remarks.delete(dispatch);
  }

  /** What a step has learned for reviewers and people. It goes with the step's end, whatever that turns out to be. */
  remark({ dispatch }: Dispatch, remarks: Remarks): void {
    this.remarks.set(dispatch, { ...this.remarks.get(dispatch), ...remarks });
  }

  /** Adds a concern of Drover's own to those of the step's agent. */
  raise(step: Dispatch, concern: string): void {
    this.remark(step, { concerns: [...(this.remarksOn(step)?.concerns ?? []), concern] });
  }

  /** For a step whose end is recorded later than its cost. */
  remarksOn({ dispatch }: Dispatch): Remarks | undefined {
    return this.remarks.get(dispatch);
  }

  /**
   * Records how the step ended. If the step is no longer the ticket's current one, only its cost is recorded, and the
   * answer is false. If the remote refuses the commits that go with it, the step has failed instead.
   */
  async end(step: Dispatch, decide: (ending: Ending) => Change): Promise<boolean> {
    let work: string | null | undefined;
    try {
      return await this.appendEnd(step, (ending) => {
        const change = partsOf(decide(ending));
        work = change.moves[0]?.to;
        return change;
      });
    } catch (error) {
      if (!(error instanceof RefusedContentError) || !work) throw error;
      // The fault is this step's alone, and the same commits would be refused at every start.
      const where = await this.commits.keepAside(step.ticket ?? this.journal.epic.id, work);
      const why = `${error.message}\n${error.hint} What was refused is not on the remote, but is kept as ${where}.`;
      return this.appendEnd(step, (ending) => contentRefused(ending, why));
    }
  }

  /** A run on another epic can only set a dead run's work aside. So it leaves that to a driver that may run beside it. */
  protected isInReach(other: Manifest): boolean {
    const { id, hasOwnLease } = this.journal.epic;
    if (other.epic === id || other.epic === "") return true;
    return !hasOwnLease && !other.hasOwnLease && this.policy.maxEpics === 1;
  }

  private async appendEnd(step: Dispatch, decide: (ending: Ending) => Change): Promise<boolean> {
    const spent = this.unrecorded.get(step.dispatch) ?? [];
    let current = false;
    await this.append((epic) => {
      current = isCurrent(epic, step);
      const { events: decided, moves } = partsOf(current ? decide({ ...step, epic, policy: this.policy }) : []);
      const remarks = this.remarks.get(step.dispatch);
      const events = decided.map((event) => (event.type === "step-ended" ? { ...event, ...remarks } : event));
      const next = step.ticket === null ? undefined : this.chain(epic, step.ticket, [...spent, ...events]);
      return this.ownPart(epic, [...spent, ...events, ...(next ? [next] : [])], moves);
    });
    this.unrecorded.delete(step.dispatch);
    this.remarks.delete(step.dispatch);
    return current;
  }
}

/** What stops a driver parks the whole epic, so it goes in the journal. */
export class DriverRecorder extends Recorder {
  readonly parkCause = undefined;
  readonly reconciles = true;

  park(cause: ParkCause): Promise<unknown> {
    return this.append(() => [cause]);
  }

  isDeposed(): boolean {
    return "run" in this.author && this.journal.epic.owner?.run !== this.author.run;
  }

  isOutrun(): boolean {
    return false;
  }

  mayEnd(): boolean {
    return true;
  }

  /** Dead runs, and drivers that this one has taken over from. */
  cleansUpAfter(other: Manifest & { dead: boolean }): boolean {
    const { epic } = this.journal;
    return other.dead ? this.isInReach(other) : !!epic.owner && succeeds(listedClaim(epic, epic.owner), other);
  }

  inPlaceOf(): Recorder {
    return this;
  }

  protected ownPart(_: Epic, events: Event[], moves: Move[]): Change {
    return { events, moves };
  }
}

/** What stops a remote worker says nothing about other machines, so it stays out of the journal. */
export class RemoteWorkerRecorder extends Recorder {
  parkCause: ParkCause | undefined;
  readonly reconciles = false;

  async park(cause: ParkCause): Promise<void> {
    this.parkCause ??= cause;
  }

  isDeposed(): boolean {
    return false;
  }

  isOutrun(epic: Epic, events: Event[]): boolean {
    return !admits(epic, this.author, events);
  }

  /** A driver's step is left to the next driver, which may be able to save its work. */
  mayEnd({ remote }: NonNullable<Subject["running"]>): boolean {
    return remote;
  }

  /** It leaves a dead driver, known by the claim in its manifest, to the next driver: only that can record its work. */
  cleansUpAfter(other: Manifest & { dead: boolean }): boolean {
    return other.dead && other.claim === null && this.isInReach(other);
  }

  /** The journal takes a remote worker's entries only from the ticket's owner, so it writes in the dead run's name. */
  inPlaceOf(run: string): Recorder {
    return new RemoteWorkerRecorder({ kind: "worker", run }, this.journal, this.policy, this.commits);
  }

  /** A remote worker that has lost the ticket writes nothing about it, and goes on with its other tickets. */
  protected ownPart(epic: Epic, events: Event[], moves: Move[]): Change {
    this.parkCause ??= events.find(isParkCause);
    const own = events.filter((event) => !isParkCause(event));
    return this.isOutrun(epic, own) ? [] : { events: own, moves };
  }
}
