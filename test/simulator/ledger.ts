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
  cancelled = false;
  mergedByHand = false;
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
  /** Since a person last gave it a new start. */
  agentRuns = 0;

  get isSetAside(): boolean {
    return this.held || (this.tracked?.labels.includes("hotfix") ?? false);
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
  readonly awaitingRuling = new Set<string>();
  /** The drivers that have written, oldest first. */
  readonly drivers: string[] = [];
  paused = false;
  /** Where the epic branch left the base. */
  cut: Commit | undefined;
  /** Each commit that is on record as having been the tip of the epic branch. */
  readonly tips: Commit[] = [];
  recordedRuns = 0;

  constructor(readonly id: string) {}

  ticket(id: string | null): TicketFacts {
    if (id === null) return this.own;
    if (!this.tickets.has(id)) this.tickets.set(id, new TicketFacts());
    return this.tickets.get(id) as TicketFacts;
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

  commanded(order: Command): void {
    if (order.command === "pause" || order.command === "resume") this.paused = order.command === "pause";
    if (!("ticket" in order) || order.ticket === undefined) return;
    const facts = this.ticket(order.ticket);
    if (order.command === "hold" || order.command === "unblock") facts.held = order.command === "hold";
    if (order.command === "cancel") facts.cancelled = true;
  }

  recorded(event: Event): void {
    const facts = this.ticket("ticket" in event ? event.ticket : null);
    switch (event.type) {
      case "step-ended":
        if (event.outcome === "passed") facts.passed.add(event.step);
        if (event.outcome === "passed" || event.outcome === "findings") facts.failures = 0;
        if (event.alreadyDone) facts.passed.delete("implement");
        if (event.outcome === "failed") facts.failures++;
        if (event.outcome === "findings" && event.step === "spec-review") facts.due(["spec"]);
        if (event.outcome === "findings" && event.step === "plan-review") facts.due(["plan"]);
        if (event.outcome === "failed" && event.text.includes("no difference")) facts.passed.clear();
        if (event.outcome === "stopped" && event.text.includes("is done again")) facts.passed.clear();
        if (event.guards?.some(({ action }) => action !== "note") && event.outcome !== "passed") facts.due(LAST_LOOKS);
        if (event.step === "checks" && event.outcome === "stopped") facts.due(LAST_LOOKS);
        if (event.outcome === "failed" && ["team-check", "checks", "merge"].includes(event.step)) facts.due(LAST_LOOKS);
        return;
      case "cancelled":
        if (event.done) facts.cancelled = true;
        return;
      case "committed":
        if (event.by !== "sync" || event.conflicts.length > 0) facts.due(LAST_LOOKS);
        return;
      case "moved":
        if (event.to === "checks") facts.due(["checks"]);
        return;
      case "sent-back":
        facts.passed.clear();
        if (!event.demoted) Object.assign(facts, { failures: 0, agentRuns: 0 });
        return;
      case "unblocked":
        for (const fingerprint of event.allowed ?? []) facts.allowed.add(fingerprint);
        Object.assign(facts, { failures: 0, agentRuns: 0 });
        return;
      case "merge-lost":
        this.judged.delete(event.sha);
        for (const ticket of this.tickets.values()) ticket.due(LAST_LOOKS);
        return;
      case "planned":
        facts.plannedFiles = event.files;
        return;
      case "corrective-created":
        facts.description = event.description;
        for (const id of event.blocks) this.ticket(id).correctives.push(event.ticket);
        return;
      case "verdict":
        this.judged.add(event.sha);
        this.own.agentRuns = 0;
        if (event.flags.length > 0) this.awaitingRuling.add(event.sha);
        return;
      case "spent":
        this.recordedRuns++;
        return;
    }
  }
}
