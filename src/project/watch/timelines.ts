import type { Entry, Event, EventOf } from "../../epic/model/events.js";
import { addRun, noUsage } from "../../epic/model/state.js";
import { describe, ticketIn } from "../../epic/views/describe-event.js";
import type { Note, StepRow, Usage } from "./contract.js";

const LATEST_NOTES = 12;

interface Timeline {
  items: (StepRow | Note)[];
  failures: number;
  usageByTier: Partial<Record<string, Usage>>;
}

/** A second fold of the journal, for the history that the epic's state forgets. Null stands for the epic itself. */
export class Timelines {
  /** Newest first. */
  latest: Note[] = [];
  private readonly timelines = new Map<string | null, Timeline>();
  readonly steps = new Map<string, StepRow>();
  /** Of the entries that people wrote. */
  readonly nonces = new Set<string>();
  readonly correctivesOfMerge = new Map<string, string[]>();
  readonly ticketOfDecision = new Map<string, string | null>();
  private readonly ticketOfMerge = new Map<string, string | null>();

  of(ticket: string | null): Timeline {
    const timeline = this.timelines.get(ticket) ?? { items: [], failures: 0, usageByTier: {} };
    this.timelines.set(ticket, timeline);
    return timeline;
  }

  take(entry: Entry): void {
    if (entry.by.kind === "person") this.nonces.add(entry.nonce);
    let judged: string | undefined;
    for (const event of entry.events) {
      if (event.type === "verdict" || event.type === "ruled") judged = event.sha;
      if (judged) this.link(judged, event);
      if (event.type === "step-started") this.start(event, entry.at);
      else if (event.type === "step-ended") this.end(event, entry.at);
      else if (event.type === "spent") this.spend(event);
      else this.note(event, entry);
    }
  }

  /** What a verdict or a ruling brings about follows it in the same entry. */
  private link(merge: string, event: Event): void {
    if (event.type === "decided") this.ticketOfDecision.set(event.id, this.ticketOfMerge.get(merge) ?? null);
    if (event.type === "corrective-created")
      this.correctivesOfMerge.set(merge, [...(this.correctivesOfMerge.get(merge) ?? []), event.ticket]);
  }

  private start({ ticket, step, dispatch }: EventOf<"step-started">, at: string): void {
    const unknown = { host: null, endedAt: null, text: "", tier: null, model: null };
    const run: StepRow = { at, ticket, step, dispatch, outcome: "running", usage: noUsage(), ...unknown };
    this.steps.set(dispatch, run);
    this.of(ticket).items.push(run);
  }

  private end({ ticket, dispatch, check, outcome, text }: EventOf<"step-ended">, endedAt: string): void {
    const run = this.steps.get(dispatch);
    if (run) Object.assign(run, { outcome, text: [check?.name, text].filter(Boolean).join(": "), endedAt });
    if (outcome === "failed" || outcome === "crashed") this.of(ticket).failures++;
  }

  private spend({ ticket, role, tier, model, agent, tokens, usd }: EventOf<"spent">): void {
    const { items, usageByTier } = this.of(ticket);
    const run = role === "probe" ? undefined : items.findLast((item) => "step" in item);
    if (run) Object.assign(run, { tier, model: agent ? `${agent} on ${model}` : model });
    usageByTier[tier] ??= noUsage();
    for (const total of [usageByTier[tier], ...(run ? [run.usage] : [])]) addRun(total, { tokens, usd });
  }

  private note(event: Event, { at, by }: Entry): void {
    if (event.type === "merged") this.ticketOfMerge.set(event.sha, event.ticket);
    const text = describe(event);
    if (!text) return;
    const judges = event.type === "verdict" || event.type === "ruled";
    const ticket = judges ? (this.ticketOfMerge.get(event.sha) ?? null) : ticketIn(event);
    const note = { at, ticket, text, person: by.kind === "person" ? by.name : null };
    this.of(ticket).items.push(note);
    if (event.type !== "ticket-recorded") this.latest = [note, ...this.latest].slice(0, LATEST_NOTES);
  }
}
