import type { Entry } from "../../epic/model/events.js";
import { journalBranch, ON_TEAM_REMOTE } from "../../epic/model/names.js";
import { UnreadableJournalError } from "../../journal/errors.js";
import { epicsIn } from "../../journal/journal.js";
import type { FoldCache, Heartbeat, Move, RemoteBranches, Tips } from "../../journal/port.js";
import type { GitRemote } from "./remote.js";

/** A project's branches, on one remote or on two. */
export type ProjectRemote = RemoteBranches & Pick<GitRemote, "defaultBranch">;

/**
 * A work remote and the team's remote as one. A base branch is the team's, whatever copy the work remote has. Any other
 * plain name is the work remote's, and the team's branches are listed too, after `ON_TEAM_REMOTE`. Nothing here writes to
 * the team's remote.
 */
export class TwoRemotes implements ProjectRemote {
  /** The branches that a new epic could be cut from, and the base of each epic that has been seen. */
  private readonly bases = new Set(["main", "master"]);
  private readonly seen = new Set<string>();
  private head: { branch: string | undefined } | undefined;

  constructor(
    private readonly team: GitRemote,
    private readonly work: GitRemote,
    private readonly folds: FoldCache,
    private readonly configuredBase: string | undefined,
  ) {}

  async tips(): Promise<Tips> {
    const [team, work, base] = await Promise.all([
      this.team.tips(),
      this.work.tips(),
      this.configuredBase ?? this.defaultBranch(),
    ]);
    if (base) this.bases.add(base);
    for (const epic of epicsIn(work)) if (!this.seen.has(epic)) await this.learnBase(epic, work);
    return new Map([
      ...[...work].filter(([branch]) => !this.bases.has(branch)),
      ...[...team].filter(([branch]) => this.bases.has(branch)),
      ...[...team].map(([branch, sha]) => [ON_TEAM_REMOTE + branch, sha] as const),
    ]);
  }

  async defaultBranch(): Promise<string | undefined> {
    this.head ??= { branch: await this.team.defaultBranch() };
    return this.head.branch;
  }

  async fetch(prefixes: string[]): Promise<void> {
    const isTeams = (prefix: string): boolean => this.bases.has(prefix) || prefix.startsWith(ON_TEAM_REMOTE);
    const team = prefixes.filter(isTeams).map((prefix) => prefix.replace(ON_TEAM_REMOTE, ""));
    const work = prefixes.filter((prefix) => !isTeams(prefix));
    // In turn, since both may bring the same commits.
    if (team.length > 0) await this.team.fetch(team);
    if (work.length > 0) await this.work.fetch(work);
  }

  fetchJournal(epic: string): Promise<string | null> {
    return this.work.fetchJournal(epic);
  }

  entries(epic: string, tip: string, after: string | null): Promise<Entry[] | undefined> {
    return this.work.entries(epic, tip, after);
  }

  seal(entry: Entry, parent: string | null): Promise<string> {
    return this.work.seal(entry, parent);
  }

  push(moves: Move[]): Promise<boolean> {
    return this.work.push(moves);
  }

  beat(heartbeat: Heartbeat): Promise<void> {
    return this.work.beat(heartbeat);
  }

  private async learnBase(epic: string, work: Tips): Promise<void> {
    const base = this.folds.loadFold(epic)?.epic.signoff?.base ?? (await this.recordedBase(epic, work));
    if (base) this.bases.add(base);
    this.seen.add(epic);
  }

  private async recordedBase(epic: string, work: Tips): Promise<string | undefined> {
    const entries = await this.work.entries(epic, work.get(journalBranch(epic)) ?? "", null).catch((error: unknown) => {
      // Whoever opens that journal reports it.
      if (!(error instanceof UnreadableJournalError)) throw error;
    });
    return entries?.flatMap(({ events }) => events).find((event) => event.type === "signed-off")?.base;
  }
}
