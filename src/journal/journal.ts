import pLimit from "p-limit";
import { isoTime } from "../clock.js";
import { fold } from "../epic/fold/index.js";
import { type Author, type Entry, type Event, versionFor } from "../epic/model/events.js";
import { JOURNALS, journalBranch } from "../epic/model/names.js";
import { type Epic, newEpic } from "../epic/model/state.js";
import { admits } from "../epic/rules/fence.js";
import { DroverError, messageOf } from "../errors.js";
import { Crowd, pauseMs } from "./crowd.js";
import { BranchMovedError, FencedError, OtherProjectError, RewrittenError, UnreadableJournalError } from "./errors.js";
import type { JournalPorts, Move, Tips } from "./port.js";

/** Events, with the branches that move if and only if they are appended. */
export type Change = Event[] | { events: Event[]; moves: Move[] };

export function partsOf(change: Change): { events: Event[]; moves: Move[] } {
  return Array.isArray(change) ? { events: change, moves: [] } : change;
}

/** How often a push may fail while nothing on the remote has changed. */
const MAX_BLIND_REFUSALS = 20;

/** One epic's journal and its state. A write lands only if nobody else wrote first; otherwise it is decided again. */
export class Journal {
  epic: Epic;
  /** How many entries came from other processes. They may name commits that this clone lacks. */
  heard = 0;
  readonly listeners = new Set<(entry: Entry) => void>();
  readonly crowd = new Crowd();
  private tip: string | null;
  private remembered: string | null;
  /** Set if an entry was only half folded. Such a fold is neither used nor cached. */
  private fault: UnreadableJournalError | undefined;
  private readonly alone = pLimit(1);

  /** It starts from the cached fold. Call `refresh` before reading it. */
  constructor(
    private ports: JournalPorts,
    id: string,
  ) {
    const cached = ports.host.loadFold(id);
    this.epic = cached?.epic ?? newEpic(id);
    this.tip = this.remembered = cached?.tip ?? null;
  }

  /** From now on it goes through these ports, such as those of one run, which has its own limit on outages. */
  use(ports: JournalPorts): void {
    this.ports = ports;
  }

  /** Reads new entries. The branch tips that it gives are at least as new as the fold. */
  refresh(seen?: Tips): Promise<Tips> {
    return this.alone(async () => (await this.catchUp(seen)).tips);
  }

  /** Reads new entries in one round trip. Unlike `refresh`, it may not notice that the journal was deleted. */
  async glance(): Promise<void> {
    await this.alone(() => this.fetchNew());
  }

  /**
   * False if `decide` gave no events. `decide` is called again after each failed push, so it must have no effects.
   * Of writers that race with one `nonce`, one lands and all succeed.
   */
  append(by: Author, decide: (epic: Epic) => Change, nonce?: string): Promise<boolean> {
    return this.alone(async () => {
      const { clock, id, random, remote } = this.ports;
      // One of many remote workers is nearly always behind, and would only waste a push.
      let isStale = by.kind === "worker" && this.crowd.size > 2;
      let triedAt = clock.monotonic();
      for (let losses = 0, refusals = 0; refusals < MAX_BLIND_REFUSALS; ) {
        if (this.fault) throw this.fault;
        const { events, moves } = partsOf(decide(this.epic));
        if (!admits(this.epic, by, events)) throw new FencedError("Another run has taken over from this one.");
        if (events.length === 0) return false;
        if (isStale) {
          isStale = false;
          await this.fetchNew();
          continue;
        }

        // The nonce tells this entry from an identical one by another writer, and finds it again if the push's reply is
        // lost.
        const entry: Entry = {
          version: versionFor(events),
          nonce: nonce ?? id(),
          at: isoTime(clock.now()),
          by,
          events,
        };
        const commit = await remote.seal(entry, this.tip);
        if (await remote.push([{ branch: journalBranch(this.epic.id), from: this.tip, to: commit }, ...moves])) {
          this.take([entry], commit);
          return true;
        }
        // The pause comes before the read, so that the next try rests on the newest entries.
        const tryMs = clock.monotonic() - triedAt;
        await clock.sleep(pauseMs(by, { losses, refusals, tryMs }, this.crowd.size, random));
        triedAt = clock.monotonic();
        const fetched = await this.fetchNew();
        // With no new entry to explain the refusal, the other branches must be looked at.
        const { entries, tips } = fetched.entries.length > 0 ? fetched : await this.catchUp();
        if (entries.some((other) => other.nonce === entry.nonce)) return true;
        if (entries.length > 0) {
          losses++;
          continue;
        }
        const moved = moves.find(({ branch, from }) => (tips.get(branch) ?? null) !== from);
        if (moved) throw new BranchMovedError(moved.branch, tips.get(moved.branch) ?? null);
        refusals++;
      }
      throw new DroverError(
        "unavailable",
        `The remote keeps refusing ${journalBranch(this.epic.id)}.`,
        "Check it for a stale lock.",
      );
    });
  }

  /** Runs `act` at a moment when no entry of this process is on its way to the remote. */
  betweenWrites(act: () => void): Promise<void> {
    return this.alone(act);
  }

  /** After a rewrite: takes the remote's journal as it is or, if it is gone, puts back the last one seen. */
  async accept(): Promise<Tips> {
    const branch = journalBranch(this.epic.id);
    if (!(await this.ports.remote.tips()).has(branch))
      await this.ports.remote.push([{ branch, from: null, to: this.tip }]);
    this.epic = newEpic(this.epic.id);
    this.tip = null;
    return this.refresh();
  }

  /** Caches the fold, so that the next process reads only what is new. */
  remember(): void {
    if (this.fault || this.tip === null || this.tip === this.remembered) return;
    this.ports.host.saveFold({ tip: this.tip, epic: this.epic, foreign: this.isForeign() });
    this.remembered = this.tip;
  }

  private isForeign(): boolean {
    return this.epic.signoff !== null && this.epic.signoff.folder !== this.ports.folder;
  }

  /** The tips that it gives may be only the journal's own. */
  private async fetchNew(): Promise<{ entries: Entry[]; tips: Tips }> {
    const tip = await this.ports.remote.fetchJournal(this.epic.id);
    return this.catchUp(tip === null ? undefined : new Map([[journalBranch(this.epic.id), tip]]));
  }

  private async catchUp(seen?: Tips): Promise<{ entries: Entry[]; tips: Tips }> {
    const read = await this.readNew(seen);
    if (!this.isForeign()) return read;
    this.remember();
    throw new OtherProjectError(this.epic.id, this.epic.signoff?.folder);
  }

  private async readNew(seen?: Tips): Promise<{ entries: Entry[]; tips: Tips }> {
    if (this.fault) throw this.fault;
    const tips = seen ?? (await this.ports.remote.tips());
    const tip = tips.get(journalBranch(this.epic.id)) ?? null;
    if (tip === this.tip) return { entries: [], tips };
    const entries = tip === null ? undefined : await this.ports.remote.entries(this.epic.id, tip, this.tip);
    // Tips that a caller saw may be older than the cached fold.
    if (!entries && seen) return this.readNew();
    // Another project's rewrite is for that project to notice, and may have freed the id.
    if (!entries && this.isForeign()) {
      this.epic = newEpic(this.epic.id);
      this.tip = null;
      return this.readNew(tips);
    }
    if (!entries) throw new RewrittenError(this.epic.id, this.epic.owner?.flags);
    this.heard += entries.length;
    for (const entry of entries) this.crowd.hear(entry);
    this.take(entries, tip);
    return { entries, tips };
  }

  private take(entries: Entry[], tip: string | null): void {
    const thrown: unknown[] = [];
    for (const entry of entries) {
      this.foldIn(entry);
      for (const listener of this.listeners) {
        try {
          listener(entry);
        } catch (error) {
          thrown.push(error);
        }
      }
    }
    this.tip = tip;
    // Listeners are told last, so that one that throws leaves no entry out of the fold.
    if (thrown.length > 0) throw thrown[0];
  }

  private foldIn(entry: Entry): void {
    try {
      fold(this.epic, entry);
    } catch (cause) {
      const why = `Entry ${this.epic.seq} of ${journalBranch(this.epic.id)} makes no sense: ${messageOf(cause)}`;
      this.fault = new UnreadableJournalError(why, "Move the branch back to the commit before it.", { cause });
      throw this.fault;
    }
  }
}

export async function openJournal(ports: JournalPorts, id: string, seen?: Tips): Promise<Journal> {
  const journal = new Journal(ports, id);
  await journal.refresh(seen);
  journal.remember();
  return journal;
}

/** A fault of one epic's journal, which need not stop any other epic. */
function isJournalFault(error: unknown): error is DroverError {
  return error instanceof UnreadableJournalError || error instanceof RewrittenError;
}

/** Opens each epic in turn, and sets aside those whose journals are at fault, and the `foreign` ones of other projects. */
export async function openEach<T>(
  ids: Iterable<string>,
  open: (id: string) => Promise<T>,
): Promise<{ opened: T[]; faults: Map<string, DroverError>; foreign: Map<string, DroverError> }> {
  const opened: T[] = [];
  const faults = new Map<string, DroverError>();
  const foreign = new Map<string, DroverError>();
  for (const id of ids) {
    try {
      opened.push(await open(id));
    } catch (error) {
      if (error instanceof OtherProjectError) foreign.set(id, error);
      else if (isJournalFault(error)) faults.set(id, error);
      else throw error;
    }
  }
  return { opened, faults, foreign };
}

/** The journals that can be read. It throws the first fault only if there is no other journal. */
export async function readableJournals(ports: JournalPorts, tips: Tips): Promise<Journal[]> {
  const { opened, faults } = await openEach(epicsIn(tips), (id) => openJournal(ports, id, tips));
  const [fault] = faults.values();
  if (fault && opened.length === 0) throw fault;
  return opened;
}

/** Those of `epicsIn` that are not known to be another project's. */
export async function ownEpicsIn(ports: JournalPorts, tips: Tips): Promise<string[]> {
  const { foreign } = await openEach(epicsIn(tips), (id) => openJournal(ports, id, tips));
  return epicsIn(tips).filter((id) => !foreign.has(id));
}

/** The epics that have a journal on the remote, in any project. */
export function epicsIn(tips: Tips): string[] {
  return [...tips.keys()]
    .filter((branch) => branch.startsWith(JOURNALS))
    .map((branch) => branch.slice(JOURNALS.length))
    .filter((id) => !id.startsWith(TRIAL_JOURNALS));
}

/** The folder, among the journals, of the trials of `drover doctor`. An epic's id has no slash. */
export const TRIAL_JOURNALS = "doctor/";
