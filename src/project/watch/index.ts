import { isOver } from "../../epic/model/state.js";
import { isActive } from "../../epic/rules/epic-state.js";
import { whoseTurn } from "../../epic/rules/turns.js";
import { DroverError } from "../../errors.js";
import { RewrittenError } from "../../journal/errors.js";
import { epicsIn } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import { checkId } from "../../trackers/graph.js";
import type { Context } from "../context.js";
import { allJournals } from "../steer.js";
import type { Report } from "./contract.js";
import { Follower } from "./follower.js";
import { OtherEpics } from "./other-epics.js";

/** The remote is left alone for this many times as long as it took to answer, so a hosted one is not hammered. */
const REST = 8;
const LONGEST_REST_MS = 5000;

/** The epics that pages look at. Nothing is read while no page asks, and any number of pages share one reading. */
export class EpicWatcher {
  private readonly followers = new Map<string, Promise<Follower>>();
  private tips: Promise<Tips> | undefined;
  private restUntil = 0;

  private readonly others: OtherEpics;

  constructor(private readonly context: Context) {
    this.others = new OtherEpics(context);
  }

  /** The epic that matters most now. */
  async foremost(): Promise<string> {
    const signed = (await allJournals(this.context)).map(({ epic }) => epic);
    const id =
      whoseTurn(signed.filter(isActive), undefined, this.context.policy.maxEpics)[0]?.id ??
      signed.find((epic) => !isOver(epic))?.id ??
      (await this.context.tracker.epics()).find((id) => !signed.some((epic) => epic.id === id)) ??
      signed.at(-1)?.id;
    if (id === undefined) throw new DroverError("usage", "There is no epic.", "Write one with: drover init");
    return id;
  }

  follower(id: string): Promise<Follower> {
    const opening = this.followers.get(id) ?? this.open(id);
    this.followers.set(id, opening);
    opening.catch(() => this.followers.delete(id));
    return opening;
  }

  async report(id: string, afresh = false): Promise<Report> {
    try {
      const [follower, tips] = [await this.follower(id), await this.readTips(afresh)];
      return { ...(await follower.report(tips, afresh)), ...(await this.others.beside(id, tips)) };
    } catch (error) {
      // Once a person has accepted the rewrite, a new follower starts from it.
      if (error instanceof RewrittenError) this.followers.delete(id);
      throw error;
    }
  }

  private async open(id: string): Promise<Follower> {
    checkId(id, "EPIC");
    const { tracker } = this.context;
    const signed = epicsIn(await this.readTips(true)).includes(id);
    // An epic that is signed off needs only its journal. For any other, the tracker says what is wrong with the id.
    if (!signed) await tracker.read(id);
    return Follower.open(this.context, id);
  }

  private readTips(afresh: boolean): Promise<Tips> {
    const { clock, remote } = this.context.ports;
    const began = clock.monotonic();
    if (this.tips && !afresh && began < this.restUntil) return this.tips;
    this.restUntil = Number.POSITIVE_INFINITY;
    this.tips = remote.tips().finally(() => {
      this.restUntil = clock.monotonic() + Math.min(LONGEST_REST_MS, REST * (clock.monotonic() - began));
    });
    return this.tips;
  }
}
