import { journalBranch } from "../../epic/model/names.js";
import { isOver } from "../../epic/model/state.js";
import { waitingOn } from "../../epic/views/waits.js";
import { ownEpicsIn } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Context } from "../context.js";
import { readEpic } from "../status.js";
import type { Report } from "./contract.js";

const LIST_AGAIN_MS = 5000;

/** Which epics there are, and how much waits in each. An epic is read again only when its journal or its base has moved. */
export class OtherEpics {
  private listed: { ids: string[]; signed: string[]; at: number } | undefined;
  private readonly counts = new Map<string, { base: string; tips: string; count: number | undefined }>();

  constructor(private readonly context: Context) {}

  async beside(id: string, tips: Tips): Promise<Pick<Report, "epics" | "waitsElsewhere">> {
    const { ids, signed } = await this.list(tips);
    const waitsElsewhere: Report["waitsElsewhere"] = [];
    for (const other of signed.filter((each) => each !== id)) {
      const count = await this.count(other, tips);
      if (count !== undefined) waitsElsewhere.push([other, count]);
    }
    return { epics: [...new Set([id, ...waitsElsewhere.map(([other]) => other), ...ids])].sort(), waitsElsewhere };
  }

  private async list(tips: Tips): Promise<{ ids: string[]; signed: string[] }> {
    const { config, hosted, ports, tracker } = this.context;
    const at = ports.clock.monotonic();
    if (!this.listed || at - this.listed.at >= (hosted ? config.pollEveryMs : LIST_AGAIN_MS)) {
      const ids = await tracker.epics().catch(() => this.listed?.ids ?? []);
      this.listed = { ids, signed: await ownEpicsIn(ports, tips), at };
    }
    return this.listed;
  }

  /** Undefined for a task that is over: there may be hundreds, and they are not listed. */
  private async count(id: string, tips: Tips): Promise<number | undefined> {
    const tipsOf = (base: string): string => `${tips.get(journalBranch(id))} ${tips.get(base)}`;
    const last = this.counts.get(id);
    if (last && last.tips === tipsOf(last.base)) return last.count;
    // What is wrong with another epic shows on its own page.
    const epic = await readEpic(this.context, id, tips).catch(() => undefined);
    const base = epic?.signoff?.base ?? "";
    const waits = epic ? waitingOn(epic, this.context.policy) : [];
    const count = epic?.task && isOver(epic) ? undefined : waits.length;
    this.counts.set(id, { base, tips: tipsOf(base), count });
    return count;
  }
}
