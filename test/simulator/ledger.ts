import type { Event } from "../../src/epic/model/events.js";
import type { Step } from "../../src/epic/model/steps.js";
import type { Command } from "../../src/epic/rules/commands.js";
import type { TrackedTicket } from "../../src/trackers/contract.js";
import type { Commit } from "./git.js";

/** The steps that a change to the code, or to what it should do, makes due again. */
const LAST_LOOKS: Step[] = ["verify", "open-pr", "pr-review", "checks"];

export class TicketFacts {
  tracked: TrackedTicket | undefined;
  description = "";
  held = false;
  taken = false;
  cancelled = false;
  /** The ticket that this one takes out, and the commits that have taken this one out. */
  reverts: string | undefined;
  readonly takenOutBy: Commit[] = [];
  /** The commits that a driver has said took it out. */
  readonly calledRevertedBy: string[] = [];
  /** What people have told it, and what a last review that passed it was given. */
  readonly notes: string[] = [];
  readonly notesRead = new Set<string>();
  mergedByHand = false;
  lastMerge: string | undefined;
  /** What a person has let through the guards. */
  readonly allowed = new Set<string>();
  /** More than one only if a person took an earlier one off the branch. */
  readonly merges: Commit[] = [];
  correctives: string[] = [];
  plannedFiles: string[] = [];
  /** The steps whose success is on record, and which nothing has made due again. */
  readonly passed = new Set<Step>();
  /** Each commit that a last review found clean, with the description that it was given. */
  readonly reviewed = new Set<string>();
  /** Failed attempts in a row. */
  failures = 0;
  /** To get further than before resets `failures`, even if a guard refused the work that did it. */
  readonly reached = new Set<string>();
  /** Since a person last gave it a new start. */
  agentRuns = 0;

  get isSetAside(): boolean {
    return this.held || this.taken || (this.tracked?.labels.includes("hotfix") ?? false);
  }

  get blockers(): string[] {
    return [...(this.tracked?.blockedBy ?? []), ...this.correctives];
  }

  due(steps: Step[]): void {
    for (const step of steps) this.passed.delete(step);
  }
}

/** The facts about one epic, from what people did and what reached the remote. It shares no code with the fold. */
export class Ledger {
  readonly tickets = new Map<string, TicketFacts>();
  /** The epic's own steps count as those of one more ticket. */
  readonly own = new TicketFacts();
  readonly judged = new Set<string>();
  private readonly lost = new Set<string>();
  /** Each merge's ticket is as it was at the verdict: a rewrite can make the same commit nobody's. */
  readonly awaitingRuling = new Map<string, string | null | undefined>();
  /** The drivers that have written, oldest first. */
  readonly drivers: string[] = [];
  paused = false;
  isTask = false;
  /** The lease that its drivers must hold. */
  unit = "driver:repo";
  closedAt: number | undefined;
  /** Its merge into the base is on record. */
  merged = false;
  /** The ticket of each merge that is on record. */
  readonly ticketOfMerge = new Map<string, string | null>();
  /** Where the epic branch left the base. */
  cut: Commit | undefined;
  /** Each commit that is on record as having been the tip of the epic branch. */
  readonly tips: Commit[] = [];
  recordedRuns = 0;

  constructor(readonly id: string) {}

  get closed(): boolean {
    return this.closedAt !== undefined;
  }

  get isOver(): boolean {
    return this.merged || this.closed;
  }

  ticket(id: string | null): TicketFacts {
    if (id === null) return this.own;
    if (!this.tickets.has(id)) this.tickets.set(id, new TicketFacts());
    return this.tickets.get(id) as TicketFacts;
  }

  lastMergeOf(id: string): string | undefined {
    return this.ticket(id).lastMerge;
  }

  /** By the merge of its revert, whoever made that, or by a person's own commit. */
  wasTakenOut(id: string): boolean {
    const facts = this.tickets.get(id);
    if (facts?.takenOutBy.length || facts?.calledRevertedBy.length) return true;
    return [...this.tickets.values()].some(({ reverts, mergedByHand }) => reverts === id && mergedByHand);
  }

  /** A person has taken the ticket out, or has ordered that and not cancelled the order. */
  isUnwanted(id: string): boolean {
    const isOrdered = [...this.tickets.values()].some(({ reverts, cancelled }) => reverts === id && !cancelled);
    return isOrdered || this.ticket(id).calledRevertedBy.length > 0;
  }

  /** The merges that a person has neither ruled on nor reverted. */
  get rulingsDue(): string[] {
    return [...this.awaitingRuling].filter(([, ticket]) => !ticket || !this.isUnwanted(ticket)).map(([sha]) => sha);
  }

  /** A ticket stays reverted if a rewrite removes its merge while the merge of its revert still stands, or with it. */
  private noteIfReverted(lost: string): void {
    const id = this.ticketOfMerge.get(lost);
    for (const [sha, other] of this.ticketOfMerge) {
      if (id && other && this.ticket(other).reverts === id && !this.lost.has(sha))
        this.ticket(id).calledRevertedBy.push(sha);
    }
    this.lost.add(lost);
  }

  tracked(after: TrackedTicket): void {
    const facts = this.ticket(after.id);
    const before = facts.tracked;
    const onHold = after.labels.includes("hold");
    if (onHold !== (before?.labels.includes("hold") ?? false)) facts.held = onHold;
    if (after.state !== "open" || before?.state !== "open") facts.cancelled = after.state !== "open";
    if (after.description !== before?.description) facts.due(["pr-review", "checks"]);
    facts.tracked = after;
    facts.description = after.description;
  }

  commanded(order: Command, now: number): void {
    if (order.command === "pause" || order.command === "resume") this.paused = order.command === "pause";
    if (order.command === "close") this.closedAt ??= now;
    if (!("ticket" in order) || order.ticket === undefined) return;
    const facts = this.ticket(order.ticket);
    if (order.command === "hold" || order.command === "unblock") facts.held = order.command === "hold";
    if (order.command === "take" || order.command === "hand-back") facts.taken = order.command === "take";
    if (order.command === "tell") facts.notes.push(order.text);
    if (order.command === "cancel") facts.cancelled = true;
  }

  recorded(event: Event): void {
    const facts = this.ticket("ticket" in event ? event.ticket : null);
    switch (event.type) {
      case "signed-off":
        this.isTask = event.task === true;
        return;
      case "lease-separated":
        this.unit = `driver:repo/${this.id}`;
        return;
      case "epic-merged":
        this.merged = true;
        return;
      case "step-ended":
        // What becomes of a fork's work costs the ticket nothing.
        if (event.step.startsWith("fork-")) return;
        if (event.outcome === "passed") facts.passed.add(event.step);
        if (event.outcome === "passed" || event.outcome === "findings") facts.failures = 0;
        if (event.alreadyDone) facts.passed.delete("implement");
        if (event.outcome === "failed") facts.failures++;
        if (event.outcome === "findings" && event.step === "spec-review") facts.due(["spec"]);
        if (event.outcome === "findings" && event.step === "plan-review") facts.due(["plan"]);
        if (event.outcome === "failed" && event.text.includes("no difference")) facts.passed.clear();
        if (event.outcome === "stopped" && /is done again|Cancel this revert/.test(event.text)) facts.passed.clear();
        if (event.guards?.some(({ action }) => action !== "note") && event.outcome !== "passed") facts.due(LAST_LOOKS);
        if (event.step === "checks" && event.outcome === "stopped") facts.due(LAST_LOOKS);
        if (event.outcome === "failed" && ["team-check", "checks", "merge"].includes(event.step)) facts.due(LAST_LOOKS);
        return;
      case "cancelled":
        if (event.done || facts.reverts) facts.cancelled = true;
        return;
      case "held":
        if (event.builtOn) facts.held = true;
        return;
      case "told":
        facts.due(["pr-review", "checks"]);
        return;
      case "handed-back":
        if (!event.finished) return;
        for (const step of ["spec", "plan", "implement"] as const) facts.passed.add(step);
        facts.due(LAST_LOOKS);
        Object.assign(facts, { failures: 0, agentRuns: 0 });
        return;
      case "merged":
        this.ticketOfMerge.set(event.sha, event.ticket);
        facts.lastMerge = event.sha;
        return;
      case "reverted":
        facts.calledRevertedBy.push(event.sha);
        return;
      case "committed":
        if (event.by !== "sync" || event.conflicts.length > 0) facts.due(LAST_LOOKS);
        return;
      case "moved":
        if (event.to === "checks") facts.due(["checks"]);
        if (!facts.reached.has(event.to)) facts.failures = 0;
        facts.reached.add(event.to);
        return;
      case "sent-back":
        facts.passed.clear();
        if (!event.demoted) Object.assign(facts, { failures: 0, agentRuns: 0, reached: new Set() });
        return;
      case "unblocked":
        for (const fingerprint of event.allowed ?? []) facts.allowed.add(fingerprint);
        Object.assign(facts, { failures: 0, agentRuns: 0 });
        return;
      case "merge-lost":
        this.judged.delete(event.sha);
        this.noteIfReverted(event.sha);
        for (const ticket of this.tickets.values()) ticket.due(LAST_LOOKS);
        return;
      case "planned":
        facts.plannedFiles = event.files;
        return;
      case "corrective-created":
        facts.description = event.description;
        facts.reverts = event.reverts;
        for (const id of event.blocks) this.ticket(id).correctives.push(event.ticket);
        return;
      case "verdict":
        this.judged.add(event.sha);
        this.own.agentRuns = 0;
        if (event.flags.length > 0) this.awaitingRuling.set(event.sha, this.ticketOfMerge.get(event.sha));
        return;
      case "spent":
        this.recordedRuns++;
        return;
    }
  }
}
