import { commandLine } from "../../words.js";
import { baseBranch, short, ticketBranch } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, type Moment, type Subject, type Ticket, unfinished } from "../model/state.js";
import { spentBudget, UNPRICED_HINT, whyUnpriced } from "../rules/budget.js";
import { epicState, hasNothingToMerge, unresolved } from "../rules/epic-state.js";
import { graphFaults } from "../rules/graph.js";
import { branchToMerge } from "../rules/offered-branch.js";
import { isUndecided, leadingOffer } from "../rules/offers.js";
import { isHotfix } from "../rules/ticket-state.js";
import { needsWorker } from "../rules/volunteering.js";
import { driveCommand } from "./drive-command.js";
import { approveCommand, mergeCommand } from "./merge-command.js";
import { doubtsAtTheEnd } from "./proofs.js";

/** Something that only a person, or time, can settle. */
export interface Wait {
  kind:
    | "signoff"
    | "ruling"
    | "questions"
    | "blocked"
    | "guard"
    | "hotfix"
    | "hold"
    | "taken"
    | "paused"
    | "leased"
    | "needs-worker"
    | "review"
    | "capacity"
    | "budget"
    | "environment"
    | "epic-merge";
  ticket?: string;
  sha?: string;
  /** Beside the kind `epic-merge`: the epic ended with no change, and `command` closes it. */
  nothingToMerge?: true;
  why: string;
  command: string;
  since?: string;
  /** Present if a person must be told. It stays the same for as long as the cause does. */
  key?: string;
}

/** `leased` has the agent that holds each ticket which someone else has leased. */
export function waitingOn(
  epic: Epic,
  policy: Policy,
  leased: ReadonlyMap<string, { agent: string }> = new Map(),
): Wait[] {
  const state = epicState(epic);
  if (state === "merged" || state === "closed") return [];
  if (state === "awaiting-signoff") {
    return [
      { kind: "signoff", why: "Nothing runs before a person signs the epic off.", command: drover("signoff", epic.id) },
    ];
  }
  const faults = graphFaults(epic);
  return [
    ...(state === "active"
      ? ofEpic(epic, policy)
      : [epicMerge(epic, policy), ...ofEpic(epic, policy).filter(({ kind }) => kind === "environment")]),
    ...rulings(epic),
    ...unfinished(epic).flatMap((ticket) =>
      ofTicket(epic, policy, ticket, faults.get(ticket.id), leased.get(ticket.id)?.agent),
    ),
  ];
}

function drover(...words: string[]): string {
  return commandLine("drover", ...words);
}

function told(kind: Wait["kind"], { at, seq }: Moment, about = ""): Pick<Wait, "kind" | "since" | "key"> {
  return { kind, since: at, key: `${kind}:${about}:${seq}` };
}

function ofEpic(epic: Epic, policy: Policy): Wait[] {
  const { id, paused, capacity, environment } = epic;
  const spent = spentBudget(epic, policy);
  const command = driveCommand(epic, policy);
  const waits = halted(epic, policy, epic, null);
  if (paused)
    waits.push({ kind: "paused", why: "A person paused the epic.", command: drover("resume", id), since: paused.at });
  if (capacity) {
    const why = `The ${capacity.tier} model is unavailable${capacity.retryAt ? ` until ${capacity.retryAt}` : ""}: ${capacity.why}`;
    waits.push({
      kind: "capacity",
      ...(capacity.ticket && { ticket: capacity.ticket }),
      why,
      command,
      since: capacity.at,
    });
  }
  // Each `drive` tries again, so the key moves only with progress.
  if (environment) {
    const { at, error: why, takeOver } = environment;
    const moment = { at, seq: epic.lastProgress?.seq ?? 0 };
    waits.push({
      ...told("environment", moment, takeOver ? "branch" : ""),
      why,
      command: takeOver ? driveCommand(epic, policy, "--take-over") : command,
    });
  }
  if (spent) {
    const why = `The epic has used ${spent}. Raise it in drover.yaml to go on.`;
    waits.push({ kind: "budget", why, command, key: `budget:${JSON.stringify(policy.budget)}` });
  }
  const unpriced = whyUnpriced(epic, policy);
  if (unpriced && epic.unpriced)
    waits.push({
      ...told("budget", epic.unpriced),
      why: `${unpriced} ${UNPRICED_HINT}`,
      command: drover("unblock", id),
    });
  return waits;
}

function halted(epic: Epic, policy: Policy, { halt, pullRequest }: Subject, ticket: string | null): Wait[] {
  if (!halt) return [];
  const { kind, why } = halt;
  if (ticket === null) return [{ ...told("blocked", halt), why, command: drover("unblock", epic.id) }];
  const commands = {
    blocked: drover("unblock", epic.id, ticket),
    guard: drover("allow", epic.id, ticket),
    questions: `${drover("answer", epic.id, ticket)} "…"`,
    review: approveCommand(epic, policy, pullRequest),
  };
  return [{ ...told(kind, halt, ticket), ticket, why, command: commands[kind] }];
}

function ofTicket(
  epic: Epic,
  policy: Policy,
  subject: Ticket,
  fault: string | undefined,
  holder: string | undefined,
): Wait[] {
  const { id: ticket, held, taken, record } = subject;
  if (taken) {
    const why = `${taken.by} is doing it by hand, on the branch ${ticketBranch(epic, ticket)}.`;
    return [{ kind: "taken", ticket, why, command: drover("hand-back", epic.id, ticket), since: taken.at }];
  }
  const waits = halted(epic, policy, subject, ticket);
  const command = drover("sync", epic.id);
  const outside = record.blockedBy.filter((id) => epic.record.outsideBlockers.includes(id));
  if (held)
    waits.push({
      kind: "hold",
      ticket,
      why: held.builtOn
        ? `It builds on ${held.builtOn}, which a person has reverted. Cancel it, or unblock it to go on without ${held.builtOn}.`
        : "It is on hold.",
      command: drover("unblock", epic.id, ticket),
      since: held.at,
    });
  if (isHotfix(subject))
    waits.push({
      kind: "hotfix",
      ticket,
      why: "A hotfix is left to a person. Remove the label to have it driven.",
      command,
    });
  if (fault)
    waits.push({ kind: "blocked", ticket, why: fault, command, key: `graph:${ticket}:${fault.slice(0, 100)}` });
  if (outside.length > 0)
    waits.push({ kind: "blocked", ticket, why: `It waits for ${outside.join(", ")}, outside the epic.`, command });
  waits.push(...ofOffers(epic, policy, subject));
  if (!holder && needsWorker(epic, subject, policy)) {
    const work = subject.byHand ? "work that a person did" : "a revert";
    const why = `The driver leaves its next step to others, and volunteers do not take up ${work}. A remote worker does, before any new ticket.`;
    waits.push({ kind: "needs-worker", ticket, why, command: drover("work", epic.id, "--once") });
  }
  if (holder) waits.push({ kind: "leased", ticket, why: `${holder} has leased it.`, command: drover("lease", "list") });
  return waits;
}

function ofOffers(epic: Epic, policy: Policy, subject: Ticket): Wait[] {
  const { id: ticket, offers } = subject;
  const offer = leadingOffer(subject);
  const url = offer?.pullRequest?.url ?? "";
  if (offer?.awaits) {
    const command = approveCommand(epic, policy, offer.pullRequest);
    return [{ ...told("review", offer.awaits, ticket), ticket, why: offer.awaits.why, command }];
  }
  const command = driveCommand(epic, policy);
  if (offer?.stage === "checks") return [{ kind: "review", ticket, why: `It waits for the checks of ${url}`, command }];
  const unconfined = offers.find(({ refusal }) => refusal?.reason === "sandbox")?.refusal;
  if (!unconfined || offers.some(isUndecided)) return [];
  return [{ kind: "environment", ticket, why: `A fork's work is put off. ${unconfined.why}`, command, key: "sandbox" }];
}

function rulings(epic: Epic): Wait[] {
  return unresolved(epic).map((entry) => {
    const { sha, ticket, flags, summary, findings, decisions, delta } = entry;
    const amends = flags.includes("GATE1_AMENDMENT");
    const listed = amends ? decisions : epic.decisions.filter(({ id }) => delta.some((other) => other.id === id));
    const lead = amends ? "It contradicts what was signed off." : "The decisions have grown past what was signed off.";
    const why = [lead, summary, ...findings, ...listed.map(({ text }) => `Decision: ${text}`)]
      .filter(Boolean)
      .join("\n");
    const command = drover("rule-coherence", short(sha), "approve");
    return { ...told("ruling", entry, sha), ...(ticket && { ticket }), sha, why, command };
  });
}

function epicMerge(epic: Epic, policy: Policy): Wait {
  const branch = branchToMerge(epic, policy);
  const base = baseBranch(epic);
  const sha = epic.offered?.sha ?? epic.head ?? "";
  const wait = { kind: "epic-merge", sha, since: epic.finish?.at, key: `epic-merge:${sha}` } as const;
  if (hasNothingToMerge(epic)) {
    const aside = epic.artifacts.length > 0 && policy.keepArtifacts ? ", apart from specs and plans" : "";
    const why = `${branch} has nothing that ${base} lacks${aside}. It stays open for a new ticket or a revision, until you close it.`;
    return { ...wait, nothingToMerge: true, why, command: drover("close", epic.id) };
  }
  const why = [`${branch} is verified and reviewed. A person merges it into ${base}.`, ...doubtsAtTheEnd(epic, policy)];
  return { ...wait, why: why.join("\n"), command: mergeCommand(epic, policy) };
}
