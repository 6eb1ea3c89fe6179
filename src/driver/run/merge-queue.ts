import type { AgentResult } from "../../agents/contract.js";
import type { Policy } from "../../epic/model/policy.js";
import { headOf } from "../../epic/model/state.js";
import { isCurrent } from "../../epic/rules/outcomes.js";
import {
  bearsOn,
  type Footing,
  footingBehind,
  halved,
  mergesBeforeArtifact,
  queued,
  type Turn,
} from "../../epic/rules/queue.js";
import type { Journal } from "../../journal/journal.js";
import type { TicketStepRun } from "./workspaces.js";

/** A ticket's place in the queue. Only its own `merge` step writes to it. */
export interface Place extends Turn {
  readonly stepRun: TicketStepRun;
  verify?: "due" | "running";
  /** What its review ahead has said. */
  verdict?: AgentResult;
}

/** Specs and plans that land together, between two merges. Nothing behind them is built until they have. */
interface Gap {
  writers: number;
}

/** What the queue needs to know of the loop. */
interface Pace {
  /** Whether the loop has a step to start. It then wakes the queue once it has. */
  isStarting(): boolean;
  /** Whether the run is about to exit, and starts nothing more. */
  isEnding(): boolean;
}

/** How far ahead something is done. It grows by one with each success, and halves with each failure. */
class Window {
  /** How often it has halved, so that many failures with one cause can count as one. */
  halvings = 0;

  constructor(public size: number) {}

  grow(): void {
    this.size++;
  }

  halve(): void {
    this.size = halved(this.size);
    this.halvings++;
  }
}

/** What the `merge` steps of one run share. None of it is journalled: a successor builds it again. */
export class MergeQueue {
  readonly window: Window;
  readonly reviewWindow: Window;
  /** The worktrees of the reviews ahead that are running. The journal does not count those runs yet. */
  readonly reviewing = new Set<string>();
  pace: Pace = { isStarting: () => false, isEnding: () => false };
  private readonly line: (Place | Gap)[] = [];
  private change: { promise: Promise<void>; happen(): void } | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly policy: Policy,
  ) {
    this.window = new Window(policy.verifySlots);
    this.reviewWindow = new Window(policy.verifySlots);
    journal.listeners.add(this.wake);
  }

  /** Makes all who wait look again. */
  readonly wake = (): void => {
    this.change?.happen();
    this.change = undefined;
  };

  /** Calls `look` now, and after each change to the queue, the journal or the signal, until it gives true. */
  async until(signal: AbortSignal, look: () => boolean | Promise<boolean>): Promise<void> {
    signal.addEventListener("abort", this.wake);
    try {
      for (;;) {
        const changed = this.nextChange();
        if (await look()) return;
        await changed;
      }
    } finally {
      signal.removeEventListener("abort", this.wake);
    }
  }

  join(stepRun: TicketStepRun): Place {
    const { ticket } = stepRun;
    const place = { ticket, stepRun };
    const order = queued(this.journal.epic).map(({ id }) => id);
    const behind = new Set(order.slice(order.indexOf(ticket) + 1));
    const later = this.line.findIndex((other) => isPlace(other) && behind.has(other.ticket));
    this.line.splice(later < 0 ? this.line.length : later, 0, place);
    this.wake();
    return place;
  }

  leave(entry: Place | Gap): void {
    if (this.line.includes(entry)) this.line.splice(this.line.indexOf(entry), 1);
    this.wake();
  }

  /** Undefined while something ahead has yet to be built, or to land. */
  footingOf(place: Place): Footing | undefined {
    const earlier = this.before(place);
    return earlier.every(isPlace) ? footingBehind(headOf(this.journal.epic), earlier) : undefined;
  }

  placesBefore(place: Place): Place[] {
    return this.before(place).filter(isPlace);
  }

  /** Slots go to the front of the queue first. */
  hasSlotFor(place: Place): boolean {
    const running = this.line.filter((other) => isPlace(other) && other.verify === "running");
    const due = this.placesBefore(place).filter(({ verify }) => verify === "due");
    return running.length + due.length < this.policy.verifySlots;
  }

  /** Reviews go further ahead only after a verdict that left the others standing. */
  noteLanding({ ticket, verdict }: Place): void {
    this.window.grow();
    if (verdict && !bearsOn(verdict, ticket)) this.reviewWindow.grow();
  }

  /** Lands a spec or a plan. It changes every tree behind it, so all that are waiting land at one spot in the queue. */
  async letThrough<T>(signal: AbortSignal, land: () => Promise<T>): Promise<T> {
    const gap = this.line.find(isGap) ?? this.openGap();
    gap.writers++;
    try {
      await this.until(signal, () => signal.aborted || this.before(gap).length === 0);
      return await land();
    } finally {
      if (--gap.writers === 0) this.leave(gap);
    }
  }

  private openGap(): Gap {
    const gap = { writers: 0 };
    this.line.splice(mergesBeforeArtifact(this.line.length, this.window.size), 0, gap);
    this.wake();
    return gap;
  }

  /** A step that the journal has ended, by its landing or by a person's act, counts no more. */
  private before(entry: Place | Gap): (Place | Gap)[] {
    const earlier = this.line.slice(0, this.line.indexOf(entry));
    return earlier.filter((other) => isGap(other) || isCurrent(this.journal.epic, other.stepRun));
  }

  private nextChange(): Promise<void> {
    if (!this.change) {
      let happen = (): void => undefined;
      const promise = new Promise<void>((resolve) => {
        happen = resolve;
      });
      this.change = { promise, happen };
    }
    return this.change.promise;
  }
}

function isPlace(entry: Place | Gap): entry is Place {
  return "ticket" in entry;
}

function isGap(entry: Place | Gap): entry is Gap {
  return !isPlace(entry);
}
