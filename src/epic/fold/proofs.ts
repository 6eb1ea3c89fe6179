import type { Author } from "../model/events.js";
import { changedSettings, type ProofSettings } from "../model/proofs.js";
import { type Epic, type Folds, type Moment, ticketOf } from "../model/state.js";
import { finishTicket } from "./branch.js";
import { offerOn } from "./forks.js";

// Lists are replaced here, never pushed to: the look-ahead to a lane's next step folds into a shallow copy.

function noteSettings(epic: Epic, settings: ProofSettings | undefined, { at }: Moment, by: Author): void {
  // A remote worker has a drover.yaml of its own, and nothing is merged on its word.
  if (!settings || by.kind === "worker") return;
  const keys = epic.settings ? changedSettings(epic.settings, settings) : [];
  if (keys.length > 0) epic.settingChanges = [...epic.settingChanges, { keys, at }];
  // A trial merge, too, proved nothing under other settings.
  if (keys.length > 0) epic.baseTried = null;
  epic.settings = settings;
}

/** The epic's head is good, so the tickets that people merged by hand are finished. */
function acceptHead(epic: Epic): void {
  for (const { sha, ticket } of epic.unproved) if (ticket !== null) finishTicket(epic, ticketOf(epic, ticket), sha);
  Object.assign(epic, { unproved: [], redBase: false });
}

function noteAgentCommits(epic: Epic, ticket: string | null, shas: string[]): void {
  epic.agentCommits = [...epic.agentCommits, ...shas.map((sha) => ({ sha, ticket }))];
}

/** Keeps the epic's `Proofs`. Each of these runs after the event's own fold. */
export const foldProofs: Partial<Folds> = {
  verified(epic, { ticket, sha, settings }, when, { by }) {
    noteSettings(epic, settings, when, by);
    if (by.kind === "worker") return;
    if (ticket !== null) ticketOf(epic, ticket).verifiedUnder = settings ?? null;
    if (ticket === null && sha === epic.head) acceptHead(epic);
    if (ticket === null && sha === epic.finish?.sha) epic.finish.verifiedUnder = settings ?? null;
  },
  "fork-verified"(epic, { ticket, settings }, when, { by }) {
    noteSettings(epic, settings, when, by);
    offerOn(epic, ticket).verifiedUnder = settings ?? null;
  },
  // An earlier Drover gives verdicts without verifying, and counts those tickets as merged.
  verdict(epic, { sha }) {
    if (epic.unproved.some((commit) => commit.sha === sha)) acceptHead(epic);
  },
  "branch-set"(epic, { sha, red, unproved }, { at }) {
    epic.cut ??= sha;
    epic.baseHeld ??= { sha, at };
    if (red) epic.redBase = true;
    if (unproved) epic.unproved = [...epic.unproved, { sha, ticket: null, author: "" }];
  },
  merged(epic, { ticket, sha, found, unproved, madeBy: author = "" }) {
    if (unproved) epic.unproved = [...epic.unproved, { sha, ticket, author }];
    if (found) return;
    epic.redBase = false;
    noteAgentCommits(epic, ticket, [sha]);
  },
  "merge-lost"(epic, { sha }) {
    epic.unproved = epic.unproved.filter((commit) => commit.sha !== sha);
  },
  "base-synced"(epic, { base }, { at }) {
    Object.assign(epic, { baseHeld: { sha: base, at }, baseMove: null, baseTried: null });
  },
  "artifact-landed"(epic, { ticket, sha }) {
    noteAgentCommits(epic, ticket, [sha]);
  },
  committed(epic, { ticket, head, base, by }) {
    if (by === "agent" && head !== base) noteAgentCommits(epic, ticket, [head]);
  },
  spent(epic, { ticket, commits }) {
    if (commits) noteAgentCommits(epic, ticket, commits);
  },
  escalated(epic, { baseMove, onBase }, { at }) {
    if (onBase) epic.onBase = [...epic.onBase, ...onBase];
    if (!baseMove) return;
    epic.baseMove = baseMove;
    if (["passed", "base-red", "clashes"].includes(baseMove.trial)) epic.baseTried = { ...baseMove, at };
  },
};
