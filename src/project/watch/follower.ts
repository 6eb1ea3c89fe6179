import pLimit from "p-limit";
import { isoTime } from "../../clock.js";
import { baseNews } from "../../driver/reconcile/tracker-and-forge.js";
import { suppose } from "../../epic/fold/index.js";
import { epicBranch, journalBranch } from "../../epic/model/names.js";
import { type Epic, isOver } from "../../epic/model/state.js";
import { findTicket } from "../../epic/rules/commands.js";
import { recorded } from "../../epic/rules/tracker-diff.js";
import { messageOf } from "../../errors.js";
import { Journal, ownEpicsIn } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Context } from "../context.js";
import { describeEpic } from "../status.js";
import { cardOf } from "./cards.js";
import type { Report, Story } from "./contract.js";
import { reportOf } from "./report.js";
import { Timelines } from "./timelines.js";

/** What can change while no branch moves, such as a lease or a ticket file, is looked at this often. Hosted services less. */
const LOOK_AGAIN_MS = 5000;

/** Follows one epic's journal. It reads it whole once, and from then on only what is new. */
export class Follower {
  readonly timelines = new Timelines();
  private readonly journal: Journal;
  private readonly diffs = new Map<string, string>();
  private readonly alone = pLimit(1);
  private epic: Epic;
  private last: { report: Report; tips: string; at: number } | undefined;

  private constructor(
    private readonly context: Context,
    id: string,
    private readonly tracked: string[],
  ) {
    this.journal = new Journal(context.ports, id);
    this.epic = this.journal.epic;
  }

  /** `tracked` are the epics in the tracker. */
  static async open(context: Context, id: string, tracked: string[]): Promise<Follower> {
    const follower = new Follower(context, id, tracked);
    const { journal, timelines } = follower;
    // The journal starts from a cached fold, which has no history.
    const tip = (await journal.refresh()).get(journalBranch(id));
    for (const entry of (tip && (await context.ports.remote.entries(id, tip, null))) || []) timelines.take(entry);
    journal.listeners.add((entry) => timelines.take(entry));
    return follower;
  }

  /** With `afresh`, nothing is reused from the last report. */
  report(tips: Tips, afresh = false): Promise<Report> {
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
    const subject = ticket === null ? this.epic : findTicket(this.epic, ticket);
    // A step that a cancellation or a new revision overtook has no event for its end.
    const timeline = this.timelines.of(ticket).items.map((item) => {
      const overtaken = "step" in item && !item.endedAt && item.dispatch !== subject.running?.dispatch;
      return overtaken ? { ...item, outcome: "stopped" as const } : item;
    });
    return { description: "intent" in subject.record ? subject.record.intent : subject.record.description, timeline };
  }

  private async build(tips: Tips): Promise<Report> {
    const { context } = this;
    const { policy, ports, tracker } = context;
    const known = this.journal.epic;
    const news = known.signoff ? await baseNews(context, known, tips) : recorded(known, await tracker.read(known.id));
    const epic = suppose(known, news, isoTime(ports.clock.now()));
    this.epic = epic;
    const status = await describeEpic(context, epic, tips);
    const cards = [];
    for (const wait of status.waitingOn)
      cards.push(await cardOf(epic, policy, wait, (from, to) => this.diff(from, to)));
    const epics = [...new Set([...(await ownEpicsIn(ports, tips)), ...this.tracked])].sort();
    return { ...reportOf(epic, policy, status, this.timelines), epics, cards };
  }

  private async diff(from: string, to: string): Promise<string> {
    const { history, remote } = this.context.ports;
    try {
      let text = this.diffs.get(from + to);
      if (text !== undefined) return text;
      if (!(await history.has(to))) await remote.fetch([epicBranch(this.epic)]);
      text = await history.diff(from, to);
      this.diffs.set(from + to, text);
      return text;
    } catch (error) {
      return `The diff cannot be read: ${messageOf(error)}`;
    }
  }
}
