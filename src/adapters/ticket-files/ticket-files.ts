import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Clock } from "../../clock.js";
import { shortDigest } from "../../digest.js";
import type { TicketFiles } from "../../driver/ports.js";
import type { Event } from "../../epic/model/events.js";
import { type Epic, type Ticket, unfinished } from "../../epic/model/state.js";
import { withdrawn } from "../../epic/rules/tracker-diff.js";
import { replaceFile } from "../../files.js";
import { Git } from "../../git/git.js";
import type { TrackedEpic } from "../../trackers/contract.js";
import { readStanding } from "../../trackers/files.js";
import { type Standing, standingOf } from "../../trackers/files-status.js";
import { checkedOutCommit, recentEdits } from "./checkout-edits.js";

/** Some disks keep a file's times no finer than this. */
const FILE_TIME_GRAIN_MS = 2000;

/** What the files said when this checkout last recorded them. */
const baselineSchema = z.object({
  version: z.literal(1),
  atMs: z.number(),
  commit: z
    .string()
    .regex(/^[0-9a-f]+$/)
    .nullable(),
  standings: z.array(z.tuple([z.string(), z.enum(["open", "held", "done", "cancelled"])])),
});

type Baseline = Omit<z.infer<typeof baselineSchema>, "standings"> & { standings: Map<string, Standing> };

interface Look {
  ticket: Ticket;
  /** Changes when the file does. */
  stamp: string;
  changedAtMs: number;
}

/** The ticket files of one checkout. A look costs one `stat` for each unfinished ticket, and reads only what changed. */
export class CheckoutTicketFiles implements TicketFiles {
  private readonly git: Git;
  /** By path, the stamp of each file that has nothing to tell the journal. */
  private readonly settled = new Map<string, string>();

  constructor(
    private readonly root: string,
    private readonly home: string,
    private readonly clock: Clock,
  ) {
    this.git = new Git(root);
  }

  isEdited(ticket: Ticket): boolean {
    return !ticket.corrective && !ticket.ofTask && this.settled.get(ticket.record.source) !== this.look(ticket).stamp;
  }

  async pull(epic: Epic): Promise<(epic: Epic) => Event[]> {
    const looks = unfinished(epic)
      .filter((ticket) => this.isEdited(ticket))
      .map((ticket) => this.look(ticket));
    const news = looks.length > 0 ? await this.newsIn(epic.id, looks) : [];
    return (now) => news.flatMap(([id, standing]) => withdrawn(now, id, standing));
  }

  withRecordedStatus(epic: Epic, tracked: TrackedEpic): TrackedEpic {
    const baseline = this.load(epic.id);
    const warnings = [...(tracked.warnings ?? [])];
    const tickets = tracked.tickets.map((read) => {
      const ticket = epic.tickets.get(read.id);
      if (!ticket || ticket.end || standingOf(ticket.record) !== "open" || standingOf(read) === "open") return read;
      const asRecorded = { id: read.id, ...ticket.record };
      const asOpen = { ...read, state: "open", labels: read.labels.filter((label) => label !== "hold") };
      const sinceMs = Math.min(Date.parse(ticket.recordedAt ?? ""), baseline?.atMs ?? Number.POSITIVE_INFINITY);
      const wasOpenHere = (baseline?.standings.get(read.id) ?? "open") === "open";
      const isUnchanged =
        wasOpenHere && this.look(ticket).changedAtMs < sinceMs && isDeepStrictEqual(asOpen, asRecorded);
      if (!isUnchanged) return read;
      warnings.push(
        `${read.source}: ${read.id} stays open, as it was recorded after the file last changed. To apply the file's status, save it again and run sync.`,
      );
      return asRecorded;
    });
    return { ...tracked, tickets, warnings };
  }

  async recording(): Promise<(tracked: TrackedEpic) => void> {
    const atMs = this.clock.now();
    const commit = await checkedOutCommit(this.git);
    return ({ id, tickets }) => {
      const standings = new Map(tickets.map((ticket) => [ticket.id, standingOf(ticket)]));
      this.save(id, { version: 1, atMs, commit, standings });
    };
  }

  private async newsIn(epic: string, looks: Look[]): Promise<[string, Standing][]> {
    const baseline = this.load(epic);
    const suspects: (Look & { standing: Standing; sinceMs: number })[] = [];
    let caughtUp = false;
    for (const look of looks) {
      const { id, record, recordedAt } = look.ticket;
      const before = baseline?.standings.get(id);
      // Of a file that this checkout never recorded, only the time of the journal's record is known.
      const sinceMs = baseline && before ? baseline.atMs : Date.parse(recordedAt ?? "");
      const touched = look.changedAtMs > sinceMs - (before ? FILE_TIME_GRAIN_MS : 0);
      const standing = touched ? await readStanding(this.root, id, record.source) : undefined;
      const agrees = standing === standingOf(record);
      if (agrees && before && standing !== before) {
        baseline?.standings.set(id, standing);
        caughtUp = true;
      }
      if (standing && standing !== "open" && standing !== before && !agrees)
        suspects.push({ ...look, standing, sinceMs });
      else this.settled.set(record.source, look.stamp);
    }
    if (baseline && caughtUp) this.save(epic, baseline);
    if (!suspects[0]) return [];

    const isRecent = await recentEdits(this.git, dirname(suspects[0].ticket.record.source), baseline?.commit ?? null);
    return suspects.flatMap(({ ticket, stamp, standing, sinceMs }): [string, Standing][] => {
      if (!isRecent || this.look(ticket).stamp !== stamp) return [];
      if (isRecent(ticket.record.source, sinceMs)) return [[ticket.id, standing]];
      this.settled.set(ticket.record.source, stamp);
      return [];
    });
  }

  private look(ticket: Ticket): Look {
    try {
      const { ino, size, mtimeMs, ctimeMs } = statSync(resolve(this.root, ticket.record.source));
      return { ticket, stamp: `${ino} ${size} ${mtimeMs} ${ctimeMs}`, changedAtMs: ctimeMs };
    } catch {
      return { ticket, stamp: "missing", changedAtMs: 0 };
    }
  }

  private load(epic: string): Baseline | undefined {
    try {
      const stored = baselineSchema.parse(JSON.parse(readFileSync(this.pathOf(epic), "utf8")));
      return { ...stored, standings: new Map(stored.standings) };
    } catch {
      return undefined;
    }
  }

  private save(epic: string, baseline: Baseline): void {
    replaceFile(this.pathOf(epic), JSON.stringify({ ...baseline, standings: [...baseline.standings] }));
  }

  private pathOf(epic: string): string {
    return join(this.home, "recorded", shortDigest(`${this.root}\0${epic}`, 24));
  }
}
