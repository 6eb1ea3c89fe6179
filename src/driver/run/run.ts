import pLimit, { type LimitFunction } from "p-limit";
import type { Config } from "../../config/config.js";
import type { Author, Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch, ticketBranch } from "../../epic/model/names.js";
import type { Policy } from "../../epic/model/policy.js";
import type { Epic } from "../../epic/model/state.js";
import type { Trouble } from "../../epic/rules/step-owner.js";
import type { Journal } from "../../journal/journal.js";
import type { Ports } from "../ports.js";
import { OwnManifest } from "./own-manifest.js";

/** What every part of the driver works with. */
export interface Setting {
  ports: Ports;
  config: Config;
  policy: Policy;
}

/** One driver or worker at one epic, from boot to exit. */
export interface Run extends Setting {
  id: string;
  author: Author;
  journal: Journal;
  manifest: OwnManifest;
  /** Whoever means to move the epic branch waits here, so that it stands still from a ticket's last sync to its merge. */
  epicBranchTurn: LimitFunction;
  /** The worktrees in which `setup` has passed. */
  readied: Set<string>;
  /** What each dispatch has spent that the journal does not have yet. */
  unrecorded: Map<string, Event[]>;
  /** What the journal had heard when the epic's branches were last fetched. */
  fetchedAt: number;
  /** The start of the ticket's next step, if it can share the push that ends its last. */
  startAfter?(epic: Epic, ticket: string, events: Event[]): Event | undefined;
  /** Why a worker takes no more steps. A driver's trouble is in the journal. */
  trouble?: Trouble;
}

export function newRun(setting: Setting, journal: Journal, kind: "driver" | "worker" = "driver"): Run {
  const id = setting.ports.id();
  return {
    ...setting,
    id,
    author: { kind, run: id },
    journal,
    manifest: new OwnManifest(setting.ports.host, id, journal.epic.id),
    epicBranchTurn: pLimit(1),
    readied: new Set(),
    unrecorded: new Map(),
    fetchedAt: -1,
  };
}

export async function fetchBranches(run: Run): Promise<void> {
  const { epic, heard } = run.journal;
  await run.ports.remote.fetch([baseBranch(epic), epicBranch(epic), ticketBranch(epic, "")]);
  run.fetchedAt = heard;
}

/** Makes sure that the clone has every commit that the journal names, and the head of a merge heard of meanwhile. */
export async function fetchNamed(run: Run): Promise<void> {
  const { journal } = run;
  let fetchedFor: string | null | undefined;
  while (run.fetchedAt !== journal.heard && fetchedFor !== journal.epic.head) {
    fetchedFor = journal.epic.head;
    await fetchBranches(run);
  }
}
