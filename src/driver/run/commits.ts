import pLimit from "p-limit";
import { baseBranch, epicBranch, short, ticketPrefix } from "../../epic/model/names.js";
import type { Journal } from "../../journal/journal.js";
import type { Ports } from "../ports.js";

/** Gets the commits that a run needs into Drover's clone, and keeps there those that must not be lost. */
export class Commits {
  /** The journal's count of entries from other processes, and the epic's head, when the last fetch began. */
  private fetched: { heard: number; head: string | null } = { heard: -1, head: null };
  private readonly turn = pLimit(1);

  constructor(
    private readonly ports: Pick<Ports, "remote" | "history" | "report">,
    private readonly journal: Pick<Journal, "epic" | "heard">,
  ) {}

  /** Fetches the base branch, the epic branch and the tickets' branches. */
  async fetch(): Promise<void> {
    const { epic, heard } = this.journal;
    const { head } = epic;
    await this.ports.remote.fetch([baseBranch(epic), epicBranch(epic), ticketPrefix(epic)]);
    this.fetched = { heard, head };
  }

  /**
   * Fetches only if another process has written to the journal, and again if the epic's head moves meanwhile. Steps that
   * start together share one fetch.
   */
  fetchNamed(): Promise<void> {
    const { journal } = this;
    const { heard } = journal;
    const hasMoved = (): boolean => this.fetched.heard < journal.heard && this.fetched.head !== journal.epic.head;
    return this.turn(async () => {
      while (this.fetched.heard < heard || hasMoved()) await this.fetch();
    });
  }

  /** Keeps work that will not be pushed on a `saved/` branch, and says where. */
  async keepAside(ticket: string, sha: string): Promise<string> {
    const where = await this.ports.history.keep(`${ticket}-${short(sha)}`, sha);
    this.ports.report({ type: "note", text: `Unrecorded work on ${ticket} is kept as ${where}.` });
    return where;
  }
}
