import type { Objection } from "../../guards/objections.js";
import type { Lease } from "../../leases/contract.js";
import type { Mode } from "../../modes.js";
import { driverUnit, ticketUnit } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import type { Checked, Epic, Notice, Usage, Verdict } from "../model/state.js";
import type { Step } from "../model/steps.js";
import { canonOf } from "../rules/canon.js";
import { isLeftToOthers } from "../rules/drive-flags.js";
import { type EpicState, epicState, hasNothingToMerge, isCoherencePending } from "../rules/epic-state.js";
import { graphFaults, rootsOfWaits } from "../rules/graph.js";
import { objectionsOf } from "../rules/guards.js";
import { branchToMerge } from "../rules/offered-branch.js";
import { deliveries, landingOrder } from "../rules/select.js";
import { blockersOf, stateOf, type TicketState } from "../rules/ticket-state.js";
import { type ClosedAs, closedAs } from "../rules/tracker-diff.js";
import { driveCommand } from "./drive-command.js";
import { inFlight } from "./in-flight.js";
import { checksOf } from "./team-checks.js";
import { type Wait, waitingOn } from "./waits.js";

export interface TicketStatus {
  id: string;
  title: string;
  state: TicketState;
  /** Beside the state `cancelled`: whether it was closed as done, dropped, or merged and then taken out. */
  closedAs: ClosedAs | null;
  blockedBy: string[];
  /** The unfinished tickets at the root of its wait. */
  waitsFor: string[];
  attempts: number;
  mergeSha: string | null;
  /** The step that is on record as running. */
  running: Step | null;
  corrective: boolean;
  /** The ticket that this one takes out, if it is a revert. */
  reverts: string | null;
  lastError: string | null;
  /** What the guards last said of its work. */
  guards: Pick<Objection, "guard" | "action" | "paths" | "why">[];
  /** The team's checks that its present work has passed, or that do not apply to it. */
  checks: Pick<Checked, "name" | "outcome">[];
  usage: Usage;
}

export interface Status {
  epic: string;
  title: string;
  state: EpicState;
  /** Beside the state `ready-for-human-merge`: it ended with no change. */
  nothingToMerge: boolean;
  /** It was made by `drover do`. */
  task: boolean;
  mode: Mode;
  /** The branch that a person is asked to merge. */
  branch: string;
  head: string | null;
  coherencePending: boolean;
  /** The tickets that are ready to merge, in the order in which they will land. */
  queue: string[];
  driver: { run: string; host: string; expiresAt: string } | null;
  /** The command that drives it on, with the flags of the last drive. */
  driveCommand: string;
  /** Under `--no-deliver`: the tickets that a remote worker or a volunteer could start now. */
  leftToOthers: string[];
  /** The tickets that a remote worker or a volunteer has leased. Each is in `waitingOn` too, but asks nothing of a person. */
  leasedToOthers: { ticket: string; agent: string }[];
  /** The steps in flight. `ticket` is null for the epic's own. */
  running: { ticket: string | null; step: Step; since: string; host: string }[];
  tickets: TicketStatus[];
  /** One verdict for each merge. */
  register: Pick<Verdict, "sha" | "ticket" | "verdict" | "flags" | "ruling" | "summary" | "agent">[];
  /** The register's other entries. */
  notices: Omit<Notice, "seq">[];
  canon: { id: string; text: string; baseline: boolean }[];
  /** The agents that the driver has set aside at a usage limit, where there are fallbacks. */
  limits: { agent: string; retryAt: string | null; why: string }[];
  waitingOn: Omit<Wait, "key">[];
  usage: Usage;
  /** The part of `usage` that went on each of the team's checks that has a prompt. */
  usageByCheck: { name: string; usage: Usage }[];
}

/** `leases` are the live ones in the store. */
export function statusOf(epic: Epic, policy: Policy, leases: Lease[] = []): Status {
  const byUnit = new Map(leases.map((lease) => [lease.unit, lease]));
  const lease = epic.signoff && byUnit.get(driverUnit(epic));
  const driving = lease && epic.owner && lease.metadata.run === epic.owner.run;
  const leased = new Map<string, Lease>();
  for (const id of epic.signoff ? epic.tickets.keys() : []) {
    const held = byUnit.get(ticketUnit(epic, id));
    if (held && held.metadata.run !== epic.owner?.run) leased.set(id, held);
  }
  const left = isLeftToOthers(epic, policy) ? deliveries(epic, policy).flatMap(({ ticket }) => ticket ?? []) : [];
  const faults = graphFaults(epic);
  const roots = rootsOfWaits(epic);
  return {
    epic: epic.id,
    title: epic.record.title,
    state: epicState(epic),
    nothingToMerge: hasNothingToMerge(epic),
    task: epic.task !== null,
    mode: epic.mode ?? "sprint",
    branch: branchToMerge(epic, policy),
    head: epic.head,
    coherencePending: isCoherencePending(epic),
    queue: landingOrder(epic, policy),
    driver: driving && epic.owner ? { run: epic.owner.run, host: epic.owner.host, expiresAt: lease.expiresAt } : null,
    driveCommand: driveCommand(epic, policy),
    leftToOthers: left.filter((ticket) => !leased.has(ticket)),
    // A person's lease names no run.
    leasedToOthers: [...leased].flatMap(([ticket, { agent, metadata }]) =>
      metadata.run && !epic.tickets.get(ticket)?.end ? { ticket, agent } : [],
    ),
    running: inFlight(epic, Boolean(driving)).map(({ dispatch, ...step }) => step),
    tickets: [...epic.tickets.values()].map((ticket) => ({
      id: ticket.id,
      title: ticket.record.title,
      state: faults.has(ticket.id) ? "blocked" : stateOf(ticket, policy),
      closedAs: closedAs(ticket),
      blockedBy: blockersOf(ticket),
      waitsFor: roots.get(ticket.id) ?? [],
      attempts: ticket.attempts,
      mergeSha: ticket.mergeSha,
      running: ticket.running?.step ?? null,
      corrective: ticket.corrective !== null,
      reverts: ticket.corrective?.reverts ?? null,
      lastError: ticket.lastFailure || null,
      guards: objectionsOf(ticket).map(({ guard, action, paths, why }) => ({ guard, action, paths, why })),
      checks: checksOf(ticket).map(({ name, outcome }) => ({ name, outcome })),
      usage: ticket.usage,
    })),
    register: epic.verdicts.map(({ sha, ticket, verdict, flags, ruling, summary, agent }) => ({
      sha,
      ticket,
      verdict,
      flags,
      ruling,
      summary,
      ...(agent && { agent }),
    })),
    notices: epic.notices.map(({ seq, ...notice }) => notice),
    canon: canonOf(epic).map(({ id, text, baseline }) => ({ id, text, baseline })),
    limits: epic.limits.flatMap(({ agent, retryAt, why, worker }) =>
      worker ? [] : { agent: agent.name, retryAt, why },
    ),
    waitingOn: waitingOn(epic, policy, leased).map(({ key, ...wait }) => wait),
    usage: epic.usage,
    usageByCheck: epic.usageByCheck,
  };
}
