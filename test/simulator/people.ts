import { isoTime } from "../../src/clock.js";
import { type Entry, type Event, versionFor } from "../../src/epic/model/events.js";
import { journalBranch } from "../../src/epic/model/names.js";
import type { Epic, Ticket } from "../../src/epic/model/state.js";
import { ruled } from "../../src/epic/rules/coherence.js";
import { type Command, commanded } from "../../src/epic/rules/commands.js";
import { taskId, taskRecorded } from "../../src/epic/rules/task.js";
import { recorded } from "../../src/epic/rules/tracker-diff.js";
import type { TrackedEpic, TrackedTicket } from "../../src/trackers/contract.js";
import { mended, withLines } from "./code.js";
import { type Commit, changedPaths } from "./git.js";
import type { World } from "./world.js";

/** Each ticket by its id: its blockers, or more of it. */
export type Tickets = Record<string, string[] | Partial<TrackedTicket>>;

/** What people do. Each act is over in an instant, which may fall between any two effects of a driver. */
export class People {
  private readonly tracker = new Map<string, TrackedEpic>();
  /** Their commits on the branches of epics that were over. */
  readonly pushedAfterTheEnd = new Set<Commit>();
  private dropped = 0n;
  private merged = 0n;
  private readonly approved = new Set<string | undefined>();

  constructor(private readonly world: World) {}

  tracked(epic = this.world.focus): TrackedEpic {
    return this.tracker.get(epic) as TrackedEpic;
  }

  signOff(tickets: Tickets, more: Partial<TrackedEpic> = {}): void {
    const { id = "E1" } = more;
    const blank = { title: "An epic", intent: "Build it.", mode: null, labels: [], outsideBlockers: [] };
    this.tracker.set(id, { id, ...blank, source: `epics/${id}/epic.md`, tickets: [], ...more });
    this.append(id, () => [{ type: "signed-off", repo: "repo", base: "main", branch: `epic/${id}` }]);
    this.edit(tickets, id);
  }

  /** `drover do`, up to where it begins to drive. It gives the task's id. */
  do(text: string, fixesBase = false): string {
    const id = taskId(text, 1);
    const first: Event[] = [
      { type: "signed-off", repo: "repo", base: "main", branch: `epic/${id}`, task: true },
      { type: "lease-separated" },
    ];
    this.append(id, (epic) => [...(epic.signoff ? [] : first), ...taskRecorded(epic, text, fixesBase)]);
    const { record, tickets } = this.world.epicOf(id);
    const ticket = { id: "T1", ...(tickets.get("T1") as Ticket).record };
    this.tracker.set(id, { id, ...record, labels: [], tickets: [ticket] });
    this.world.referee.ledger(id).tracked(ticket);
    return id;
  }

  /** Changes or adds tickets in the tracker, and syncs. A task is in no tracker. */
  edit(tickets: Tickets, epic = this.world.focus): void {
    if (this.world.referee.ledger(epic).isTask) return;
    const all = new Map(this.tracked(epic).tickets.map((ticket) => [ticket.id, ticket]));
    for (const [id, change] of Object.entries(tickets)) {
      const blank = { title: `Ticket ${id}`, description: `Do ${id}.`, blockedBy: [], priority: null, labels: [] };
      const before = all.get(id) ?? { id, ...blank, files: [], state: "open" as const, source: `${id}.md` };
      const after = { ...before, ...(Array.isArray(change) ? { blockedBy: change } : change) };
      all.set(id, after);
      this.world.referee.ledger(epic).tracked(after);
    }
    const tracked = { ...this.tracked(epic), tickets: [...all.values()] };
    this.tracker.set(epic, tracked);
    this.append(epic, (state) => recorded(state, tracked));
  }

  command(order: Command, epic = this.world.focus): void {
    this.append(epic, (state) => commanded(state, this.world.policy, order, this.world.remote.tips));
    this.world.referee.ledger(epic).commanded(order, this.world.time.now);
  }

  rule(sha: string, words: string): void {
    this.append(this.world.focus, (state) => ruled(state, this.world.policy, sha, words));
    this.world.referee.ledger(this.world.focus).awaitingRuling.delete(sha);
  }

  /** Commits on a branch. One that does not exist is cut from the epic branch, or else from the base. */
  push(branch: string, adds: Record<string, string>): Commit {
    const { remote, git } = this.world;
    const parent = (remote.tip(branch) ?? remote.tip(this.world.branch) ?? remote.tip("main")) as Commit;
    const commit = git.commit(withLines(parent.tree, adds), [parent], "Edit by hand", "person");
    if (this.world.referee.ledger(this.world.focus).isOver) this.pushedAfterTheEnd.add(commit);
    return this.move(branch, commit);
  }

  /** Makes a red branch green. */
  mend(branch: string): Commit {
    const parent = this.world.remote.tip(branch) as Commit;
    return this.move(branch, this.world.git.commit(mended(parent.tree), [parent], "Mend by hand", "person"));
  }

  /** Nothing happens if a branch is missing, or if there is a conflict. */
  merge(from: string, into: string, { squash = false, message = `Merge ${from}` } = {}): Commit | undefined {
    const { remote, git, referee, forge } = this.world;
    const [ours, theirs] = [remote.tip(into), remote.tip(from)];
    const merged = ours && theirs && git.merge(ours, theirs);
    if (!merged || merged.conflicts.length > 0) return undefined;
    const [kind, epic, ticket] = from.split("/");
    if (kind === "ticket") referee.ledger(epic).ticket(ticket).mergedByHand = true;
    this.merged |= theirs.lineage;
    const pull = forge.openFor(from);
    if (pull) pull.state = "merged";
    return this.move(into, git.commit(merged.tree, squash ? [ours] : [ours, theirs], message, "person"));
  }

  /** `git revert` of a commit, with its usual message or another. Nothing happens if there is a conflict. */
  revert(
    commit: Commit,
    branch = this.world.branch,
    message = `Revert\n\nThis reverts commit ${commit.sha}.`,
  ): Commit | undefined {
    const { remote, git, referee } = this.world;
    const tip = remote.tip(branch);
    const before = commit.parents[0].tree;
    const paths = changedPaths(before, commit.tree);
    if (!tip || paths.length === 0 || paths.some((path) => tip.tree[path] !== commit.tree[path])) return undefined;
    const entries = Object.entries({ ...tip.tree, ...Object.fromEntries(paths.map((path) => [path, before[path]])) });
    const undone = git.commit(
      Object.fromEntries(entries.filter(([, text]) => text !== undefined)),
      [tip],
      message,
      "person",
    );
    if (commit.ticket) referee.ledger(this.world.focus).ticket(commit.ticket).takenOutBy.push(undone);
    for (const facts of referee.ledger(this.world.focus).tickets.values())
      if (facts.takenOutBy.includes(commit)) facts.mergedByHand = true;
    return this.move(branch, undone);
  }

  /** Moves a branch by force, or deletes it. */
  move<T extends Commit | null>(branch: string, to: T): T {
    const { remote } = this.world;
    this.dropped |= (remote.tip(branch)?.lineage ?? 0n) & ~(to?.lineage ?? 0n);
    remote.push([{ branch, from: remote.tips.get(branch) ?? null, to: to?.sha ?? null }], "person");
    return to;
  }

  /** Squashes the epic branch into one commit that lacks the file. */
  purge(file: string): Commit {
    const { git } = this.world;
    const tip = this.world.tip();
    const { [file]: _, ...tree } = tip.tree;
    return this.move(
      this.world.branch,
      git.commit(tree, [git.commonAncestor(tip, this.world.tip("main"))], "Purge", "person"),
    );
  }

  tookAway(commit: Commit): boolean {
    return (this.dropped & commit.bit) !== 0n;
  }

  hasMerged(commit: Commit): boolean {
    return (this.merged & commit.bit) !== 0n;
  }

  hasApproved(commit: Commit): boolean {
    return this.approved.has(commit.sha);
  }

  requestChanges(branch: string, text: string): void {
    const pull = this.world.forge.openFor(branch);
    if (pull) pull.feedback = [...pull.feedback, { id: this.world.newId(), author: "ann", trusted: true, text }];
  }

  approve(branch: string): void {
    const pull = this.world.forge.openFor(branch);
    if (!pull) return;
    const sha = this.world.forge.headOf(pull.number);
    this.approved.add(sha);
    Object.assign(pull, { feedback: [], approvals: [{ author: "ann", trusted: true, sha }] });
  }

  close(branch: string): void {
    const pull = this.world.forge.openFor(branch);
    if (pull) pull.state = "closed";
  }

  private append(epic: string, decide: (epic: Epic) => Event[]): void {
    const { remote, time } = this.world;
    const events = decide(this.world.epicOf(epic));
    if (events.length === 0) return;
    const by = { kind: "person", name: "ann" } as const;
    const entry: Entry = { version: versionFor(events), nonce: this.world.newId(), at: isoTime(time.now), by, events };
    const branch = journalBranch(epic);
    const from = remote.tips.get(branch) ?? null;
    remote.push([{ branch, from, to: remote.seal(entry, from) }], "person");
  }
}
