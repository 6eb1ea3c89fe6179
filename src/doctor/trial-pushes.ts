import type { Clone } from "../adapters/clone/clone.js";
import { GitRemote } from "../adapters/clone/remote.js";
import { withoutCredentials } from "../git/git.js";
import type { Move, Tips } from "../journal/port.js";

export interface Refused {
  url: string;
  branches: string[];
  reasons: string;
}

/** Pushes to one remote that are taken back. A branch is made only if it is absent, and deleted only if it is unmoved. */
export class TrialPushes {
  readonly url: string;
  private readonly remote: GitRemote;
  /** Each commit that was sent, whatever the answer, since a push can land and its reply be lost. */
  private readonly sent: Move[] = [];
  private readonly undeleted = new Set<string>();

  constructor(clone: Clone) {
    this.url = withoutCredentials(clone.url);
    this.remote = new GitRemote(clone);
  }

  tips(): Promise<Tips> {
    return this.remote.tips();
  }

  /** Whether the remote has let every branch be deleted so far. */
  get deletes(): boolean {
    return this.undeleted.size === 0;
  }

  async push(moves: Move[], atomic = true): Promise<Refused | undefined> {
    this.sent.push(...moves.filter(({ to }) => to));
    const answer = await this.remote.send(moves, atomic ? ["--atomic"] : []);
    if (answer === true) return undefined;
    if (answer !== false && answer.outage) throw answer.outage;
    const reasons = answer ? answer.reasons : "It could not lock them.";
    return { url: this.url, branches: moves.map(({ branch }) => branch), reasons };
  }

  /** Deletes what has landed, and gives every branch that is still there. It never throws. */
  async cleanUp(): Promise<string[]> {
    const sent = this.sent.splice(0);
    if (sent.length === 0) return [...this.undeleted];
    const landed = async (some: Move[]): Promise<Move[]> => {
      const tips = await this.tips().catch(() => undefined);
      return some.filter(({ branch, to }) => !tips || tips.get(branch) === to);
    };
    const made = await landed(sent);
    const deletions = made.map(({ branch, to }) => ({ branch, from: to, to: null }));
    const gone = made.length === 0 || (await this.remote.send(deletions, []).catch(() => false)) === true;
    if (!gone) for (const { branch } of await landed(made)) this.undeleted.add(branch);
    return [...this.undeleted];
  }
}
