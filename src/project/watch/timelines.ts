import type { Entry, Event, EventOf } from "../../epic/model/events.js";
import { addRun, noUsage } from "../../epic/model/state.js";
import { describe, ticketIn } from "../../epic/views/describe-event.js";
import type { Note, StepRow, Usage } from "./contract.js";

const LATEST_NOTES = 12;

interface Timeline {
  items: (StepRow | Note)[];
  usageByTier: Partial<Record<string, Usage>>;
}

/** A second fold of the journal, for the history that the epic's state forgets. Null stands for the epic itself. */
export class Timelines {
  /** Newest first. */
  latest: Note[] = [];
  private readonly timelines = new Map<string | null, Timeline>();
  private readonly steps = new Map<string, StepRow>();
  private readonly ticketOfMerge = new Map<string, string | null>();

  of(ticket: string | null): Timeline {
    const timeline = this.timelines.get(ticket) ?? { items: [], usageByTier: {} };
    this.timelines.set(ticket, timeline);
    return timeline;
  }

  hasStep(dispatch: string): boolean {
    return this.steps.has(dispatch);
  }

  take(entry: Entry): void {
    for (const event of entry.events) {
      if (event.type === "step-started") this.start(event, entry.at);
      else if (event.type === "step-ended") this.end(event, entry.at);
      else if (event.type === "spent") this.spend(event);
      else this.note(event, entry);
    }
  }

  private start({ ticket, step, dispatch }: EventOf<"step-started">, at: string): void {
    const unknown = { endedAt: null, text: "", tier: null, model: null };
    const run: StepRow = { at, step, dispatch, outcome: "running", usage: noUsage(), ...unknown };
    this.steps.set(dispatch, run);
    this.of(ticket).items.push(run);
  }

  private end({ dispatch, outcome, text }: EventOf<"step-ended">, endedAt: string): void {
    const run = this.steps.get(dispatch);
    if (run) Object.assign(run, { outcome, text, endedAt });
  }

  private spend({ ticket, role, tier, model, tokens, usd }: EventOf<"spent">): void {
    const { items, usageByTier } = this.of(ticket);
    const run = role === "probe" ? undefined : items.findLast((item) => "step" in item);
    if (run) Object.assign(run, { tier, model });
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
