import pLimit from "p-limit";
import type { Event } from "../../epic/model/events.js";
import { epicBranch } from "../../epic/model/names.js";
import type { Epic } from "../../epic/model/state.js";
import type { Dispatch, Ending } from "../../epic/rules/outcomes.js";
import { BranchMovedError } from "../../journal/errors.js";
import { type Change, partsOf } from "../../journal/journal.js";
import type { Recorder } from "./recorder.js";

/** The only writer of the epic branch. Every merge, spec and plan lands here, in one push with its record. */
export class EpicBranch {
  private readonly turn = pLimit(1);

  constructor(private readonly recorder: Recorder) {}

  /** Runs `build` while no other step of this run may move the branch, so that what it verifies is what lands. */
  inTurn<T>(build: () => Promise<T>): Promise<T> {
    return this.turn(build);
  }

  /**
   * Ends the step with the events of `decide`, and moves the branch. It gives false, with the step still open, if
   * `decide` declines. It throws a `BranchMovedError` if the branch is no longer at `from`.
   */
  async land(
    step: Dispatch,
    from: string,
    to: string,
    decide: (ending: Ending) => Change | undefined,
  ): Promise<boolean> {
    let declined = false;
    await this.recorder.end(step, (ending) => {
      const branch = epicBranch(ending.epic);
      if (ending.epic.head !== from) throw new BranchMovedError(branch, ending.epic.head);
      const change = decide(ending);
      declined = change === undefined;
      if (change === undefined) return [];
      const { events, moves } = partsOf(change);
      return { events, moves: [{ branch, from, to }, ...moves] };
    });
    return !declined;
  }

  /** As `land`, for a merge: a branch that has moved is one more reason to try again later. */
  tryToLand(...args: Parameters<EpicBranch["land"]>): Promise<boolean> {
    return this.land(...args).catch((error: unknown) => {
      if (error instanceof BranchMovedError) return false;
      throw error;
    });
  }

  /** The change that moves the branch on, outside any step. */
  advance(epic: Epic, to: string, events: Event[]): Change {
    return { events, moves: [{ branch: epicBranch(epic), from: epic.head, to }] };
  }

  /** The change that makes the branch, when it is first cut or after a person has deleted it. */
  creation(epic: Epic, to: string, events: Event[]): Change {
    return { events, moves: [{ branch: epicBranch(epic), from: null, to }] };
  }
}
