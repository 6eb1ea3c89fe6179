import type { Policy } from "../../epic/model/policy.js";
import { isOneAtATime } from "../../epic/rules/queue.js";
import type { Action } from "../../epic/rules/select.js";
import { worktreeName } from "../run/workspaces.js";

/** One run's use of the lanes that it shares. */
export interface LaneShare {
  /** Whether the action has a lane already, or needs none. */
  covers(action: Action): boolean;
  /** False if the action must wait. The run is then woken when its turn comes. */
  take(action: Action): boolean;
  /** Gives back every lane but those of these actions. */
  keepOnly(running: Action[]): void;
  stopWaiting(): void;
  leave(): void;
}

interface Member {
  /** Its lanes, by the names of their worktrees. */
  held: Set<string>;
  wake(): void;
}

/** Keeps the runs of one process, each on its own epic, within `lanes` between them. They take turns. */
export class SharedLanes {
  private readonly members = new Set<Member>();
  private waiting: Member[] = [];

  constructor(private readonly policy: Pick<Policy, "lanes" | "verifySlots">) {}

  join(wake: () => void): LaneShare {
    const member: Member = { held: new Set(), wake };
    this.members.add(member);
    const covers = (action: Action): boolean => !this.needsLane(action) || member.held.has(worktreeName(action));
    const stopWaiting = (): void => {
      if (!this.waiting.includes(member)) return;
      this.waiting = this.waiting.filter((other) => other !== member);
      this.wakeNext(member);
    };
    const keepOnly = (running: Action[]): void => {
      const { size } = member.held;
      member.held = new Set(running.filter((action) => this.needsLane(action)).map(worktreeName));
      if (member.held.size < size) this.wakeNext(member);
    };
    return {
      // With no other run to take turns with, a step may pass its lane on to the next.
      covers: (action) => covers(action) || this.members.size === 1,
      take: (action) => covers(action) || this.take(member, worktreeName(action)),
      keepOnly,
      stopWaiting,
      leave: () => {
        stopWaiting();
        keepOnly([]);
        this.members.delete(member);
      },
    };
  }

  /** As within one epic: unless steps run one at a time, merges and the epic's own steps run beside the lanes. */
  private needsLane({ ticket, step }: Action): boolean {
    return isOneAtATime(this.policy) || (ticket !== null && step !== "merge");
  }

  private get free(): number {
    return [...this.members].reduce((left, { held }) => left - held.size, this.policy.lanes);
  }

  private take(member: Member, lane: string): boolean {
    if (!this.waiting.includes(member)) this.waiting.push(member);
    // A run that is alone is held within `lanes` by its choice of steps.
    if (this.members.size > 1 && this.waiting.indexOf(member) >= this.free) return false;
    this.waiting = this.waiting.filter((other) => other !== member);
    member.held.add(lane);
    return true;
  }

  private wakeNext(except: Member): void {
    for (const member of this.waiting.slice(0, Math.max(0, this.free))) if (member !== except) member.wake();
  }
}
