import pLimit from "p-limit";
import { isoTime } from "../../clock.js";
import { suppose } from "../../epic/fold/index.js";
import { journalBranch } from "../../epic/model/names.js";
import { type Epic, isOver } from "../../epic/model/state.js";
import { findTicket } from "../../epic/rules/commands.js";
import { objectionsOf } from "../../epic/rules/guards.js";
import { recorded } from "../../epic/rules/tracker-diff.js";
import { Journal } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Context } from "../context.js";
import { describeEpic, unrecorded } from "../status.js";
import { bareCard, particulars, steering } from "./cards.js";
import type { Report, Settlement, StepRow, Story, Work } from "./contract.js";
import { Evidence } from "./evidence.js";
import { reportOf } from "./report.js";
import { settle } from "./settle.js";
import { Timelines } from "./timelines.js";

/** What can change while no branch moves, such as a lease or a ticket file, is looked at this often. Hosted services less. */
const LOOK_AGAIN_MS = 5000;

type EpicReport = Omit<Report, "epics" | "waitsElsewhere">;

/** Follows one epic's journal. It reads it whole once, and from then on only what is new. */
export class Follower {
  readonly timelines = new Timelines();
  private readonly journal: Journal;
  private readonly evidence: Evidence;
  private readonly alone = pLimit(1);
  private epic: Epic;
  private last: { report: EpicReport; tips: string; at: number } | undefined;

  private constructor(
    private readonly context: Context,
    id: string,
  ) {
    this.journal = new Journal(context.ports, id);
    this.evidence = new Evidence(context);
    this.epic = this.journal.epic;
  }

  static async open(context: Context, id: string): Promise<Follower> {
    const follower = new Follower(context, id);
    const { journal, timelines } = follower;
    // The journal starts from a cached fold, which has no history.
    const tip = (await journal.refresh()).get(journalBranch(id));
    for (const entry of (tip && (await context.ports.remote.entries(id, tip, null))) || []) timelines.take(entry);
    journal.listeners.add((entry) => timelines.take(entry));
    return follower;
  }

  /** With `afresh`, nothing is reused from the last report. */
  report(tips: Tips, afresh = false): Promise<EpicReport> {
    return this.alone(async () => {
      const { config, ports } = this.context;
      const seen = await this.journal.refresh(tips);
      const asksTracker = !this.journal.epic.signoff && config.tracker.kind !== "files";
      const asksForge = this.epic.pullRequest !== null && !isOver(this.epic);
      const keepMs = asksTracker || asksForge ? config.pollEveryMs : LOOK_AGAIN_MS;
      const now = { tips: asksTracker ? "" : JSON.stringify([...seen]), at: ports.clock.monotonic() };
      if (afresh || this.last?.tips !== now.tips || now.at - this.last.at >= keepMs) {
        this.last = { ...now, report: await this.build(seen) };
      }
      return this.last.report;
    });
  }

  story(ticket: string | null): Story {
    const { epic } = this;
    const subject = ticket === null ? undefined : findTicket(epic, ticket);
    const steer = ticket !== null && epic.signoff ? bareCard(epic, this.context.policy, steering(ticket)) : null;
    return {
      description: subject?.record.description ?? epic.record.intent,
      timeline: this.timelines.of(ticket).items.map((item) => ("step" in item ? this.asItStands(item) : item)),
      guards: (subject ? objectionsOf(subject) : epic.objections).map(({ guard, action, why }) => ({
        guard,
        action,
        why,
      })),
      steer: steer?.actions.length ? steer : null,
    };
  }

  /** Every step so far, without its text. */
  steps(): StepRow[] {
    return [...this.timelines.steps.values()].map((step) => ({ ...this.asItStands(step), text: "" }));
  }

  work(ticket: string): Promise<Work> {
    return this.evidence.workOf(this.epic, findTicket(this.epic, ticket));
  }

  settle(settlement: Settlement): Promise<void> {
    // In turn with the reports, so that none is built from a journal that changes under it.
    return this.alone(() => {
      // A refusal says to look again, so the next report must be new too.
      if (this.last) this.last.at = Number.NEGATIVE_INFINITY;
      return settle(this.context, this.journal, this.timelines.nonces, settlement);
    });
  }

  private asItStands(step: StepRow): StepRow {
    const runs = this.last?.report.running.some(({ dispatch }) => dispatch === step.dispatch);
    return step.endedAt || runs ? step : { ...step, outcome: "stopped" };
  }

  private async build(tips: Tips): Promise<EpicReport> {
    const { context } = this;
    const { policy, ports, tracker } = context;
    const known = this.journal.epic;
    const news = known.signoff ? await unrecorded(context, known, tips) : recorded(known, await tracker.read(known.id));
    const epic = suppose(known, news, isoTime(ports.clock.now()));
    this.epic = epic;
    const status = await describeEpic(context, epic, tips);
    // A ticket that a remote worker or a volunteer is building asks nothing of a person.
    const building = new Set([...status.running, ...status.leasedToOthers].map(({ ticket }) => ticket));
    status.waitingOn = status.waitingOn.filter(({ kind, ticket = "" }) => kind !== "leased" || !building.has(ticket));
    const cards = [];
    for (const wait of status.waitingOn)
      cards.push({ ...bareCard(epic, policy, wait), ...(await particulars(epic, policy, wait, this.evidence)) });
    return { ...reportOf(epic, context, status, this.timelines), cards };
  }
}
