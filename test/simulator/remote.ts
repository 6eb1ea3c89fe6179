import type { Entry } from "../../src/epic/model/events.js";
import { JOURNALS } from "../../src/epic/model/names.js";
import type { Heartbeat, Move } from "../../src/journal/port.js";
import type { Commit, Git } from "./git.js";

/** A push that landed. */
export interface Landing {
  /** The journal entry in it, if there is one. */
  record?: { epic: string; entry: Entry };
  /** The other branches that it moved. */
  moves: Move[];
  by: string;
}

/** The project's remote: branches that move all together or not at all. */
export class Remote {
  readonly tips = new Map<string, string>();
  heartbeat: Heartbeat | undefined;
  private readonly sealed = new Map<string, { entry: Entry; parent: string | null }>();

  constructor(
    private readonly git: Git,
    private readonly onLanding: (landing: Landing) => void,
  ) {}

  tip(branch: string): Commit | undefined {
    const sha = this.tips.get(branch);
    return sha ? this.git.get(sha) : undefined;
  }

  seal(entry: Entry, parent: string | null): string {
    const sha = this.git.newSha();
    this.sealed.set(sha, { entry, parent });
    return sha;
  }

  entries(tip: string | null, after: string | null): Entry[] | undefined {
    const entries = [];
    for (let sha = tip; sha !== after; ) {
      const commit = sha && this.sealed.get(sha);
      if (!commit) return undefined;
      entries.push(commit.entry);
      sha = commit.parent;
    }
    return entries.reverse();
  }

  push(all: Move[], by: string): boolean {
    // As in git, a branch that is already where the push wants it is not checked.
    const changes = all.filter(({ branch, to }) => (this.tips.get(branch) ?? null) !== to);
    if (changes.some(({ branch, from }) => (this.tips.get(branch) ?? null) !== from)) return false;
    const landing: Landing = { moves: [], by };
    for (const move of changes) {
      if (move.to === null) this.tips.delete(move.branch);
      else this.tips.set(move.branch, move.to);
      const entry = move.to && this.sealed.get(move.to)?.entry;
      if (entry) landing.record = { epic: move.branch.slice(JOURNALS.length), entry };
      else landing.moves.push(move);
    }
    if (changes.length > 0) this.onLanding(landing);
    return true;
  }
}
