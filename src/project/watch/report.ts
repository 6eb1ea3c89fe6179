import { TIERS } from "../../agents/roles.js";
import type { Policy } from "../../epic/model/policy.js";
import { type Epic, noUsage, type Ticket, ticketOf } from "../../epic/model/state.js";
import { canonOf } from "../../epic/rules/canon.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import type { TicketStatus } from "../../epic/views/status.js";
import { noticeText } from "../../plain-names.js";
import type { EpicStatus } from "../status.js";
import type { Phase, RegisterRow, Report, TicketRow } from "./contract.js";
import type { Timelines } from "./timelines.js";

export function reportOf(
  epic: Epic,
  policy: Policy,
  status: EpicStatus,
  timelines: Timelines,
): Omit<Report, "epics" | "cards"> {
  const { title, state, mode, driver, warnings, usage } = status;
  const canon = new Set(canonOf(epic).map(({ id }) => id));
  const awaited = new Set(status.waitingOn.map(({ ticket }) => ticket));
  const tickets = status.tickets.map((ticket): TicketRow => {
    const { id, title, state, closedAs, blockedBy, attempts, usage } = ticket;
    // A driver that died leaves its steps on record as running.
    const running = driver || ticketOf(epic, id).running?.remote ? ticket.running : null;
    const phase = phaseOf(ticketOf(epic, id), state, awaited.has(id), policy);
    return {
      id,
      title,
      state,
      closedAs,
      phase,
      running,
      blockedBy,
      attempts,
      usage,
      usageByTier: timelines.of(id).usageByTier,
    };
  });
  return {
    epic: epic.id,
    title,
    state,
    mode,
    driver,
    warnings,
    tickets,
    latest: timelines.latest,
    register: registerOf(epic),
    decisions: epic.decisions.map(({ id, text, baseline }) => ({ id, text, baseline, inForce: canon.has(id) })),
    usage,
    tiers: TIERS.map((tier) => ({ tier, usage: epic.usageByTier[tier] ?? noUsage() })),
    ownUsageByTier: timelines.of(null).usageByTier,
    budget: policy.budget,
  };
}

function phaseOf(ticket: Ticket, state: TicketStatus["state"], awaited: boolean, policy: Policy): Phase {
  if (state === "merged" || state === "cancelled" || state === "blocked") return state;
  if (awaited) return "waiting";
  if (!ticket.inLane) return "queued";
  return isMaturing(ticket, policy) ? "maturing" : "delivering";
}

/** Newest first. */
function registerOf({ verdicts, notices }: Epic): RegisterRow[] {
  const rows = [
    ...verdicts.map(({ at, seq, ticket, sha, verdict, flags, ruling, summary, findings }) => {
      const text = [summary, ...findings].filter(Boolean).join("\n");
      return { at, seq, ticket, sha, kind: verdict, flags, ruling, text };
    }),
    ...notices.map((notice) => ({ ...notice, text: noticeText(notice), sha: null, flags: [], ruling: null })),
  ];
  return rows.sort((a, b) => a.seq - b.seq).reverse();
}
