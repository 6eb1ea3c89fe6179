import { TIERS } from "../../agents/roles.js";
import type { Policy } from "../../epic/model/policy.js";
import { type Epic, noUsage, type Ticket, ticketOf } from "../../epic/model/state.js";
import { AGENT_STEPS } from "../../epic/model/steps.js";
import { canonOf } from "../../epic/rules/canon.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import { castingOf } from "../../epic/rules/tiers.js";
import { driveCommand } from "../../epic/views/drive-command.js";
import { inFlight } from "../../epic/views/in-flight.js";
import type { TicketStatus } from "../../epic/views/status.js";
import { noticeText } from "../../plain-names.js";
import type { Context } from "../context.js";
import type { EpicStatus } from "../status.js";
import type { Phase, RegisterRow, Report, StepRow, TicketRow } from "./contract.js";
import type { Timelines } from "./timelines.js";

export function reportOf(
  epic: Epic,
  { policy, config, ports }: Context,
  status: EpicStatus,
  timelines: Timelines,
): Omit<Report, "epics" | "waitsElsewhere" | "cards"> {
  const { title, state, mode, driver, warnings, usage } = status;
  const canon = new Set(canonOf(epic).map(({ id }) => id));
  const replacements = new Map(epic.decisions.flatMap(({ id, supersedes }) => supersedes.map((old) => [old, id])));
  // A lease is renewed after each third of its time.
  const silentDriver = !!driver && Date.parse(driver.expiresAt) - ports.clock.now() < config.driverTtlMs / 2;
  const running = inFlight(epic, driver !== null && !silentDriver).flatMap(({ dispatch, host }): StepRow | [] => {
    const recorded = timelines.steps.get(dispatch);
    if (!recorded) return [];
    const row = { ...recorded, host };
    if (!AGENT_STEPS[row.step]) return row;
    const { role, tier } = castingOf(epic, policy, row.ticket, row.step);
    return { ...row, tier, model: config.roles[role].agent.models[tier] };
  });
  const awaited = new Set(status.waitingOn.map(({ ticket }) => ticket));
  const tickets = status.tickets.map((ticket): TicketRow => {
    const { id, title, state, closedAs, blockedBy, waitsFor, attempts, usage } = ticket;
    const phase = phaseOf(ticketOf(epic, id), state, awaited.has(id), policy);
    return {
      id,
      title,
      state,
      closedAs,
      phase,
      running: running.find((row) => row.ticket === id)?.step ?? null,
      blockedBy,
      waitsFor,
      attempts,
      failures: timelines.of(id).failures,
      usage,
      usageByTier: timelines.of(id).usageByTier,
    };
  });
  return {
    epic: epic.id,
    title,
    state,
    nothingToMerge: status.nothingToMerge,
    mode,
    driver,
    driveCommand: status.driveCommand,
    silentDriver,
    running,
    queue: status.queue,
    warnings: silentDriver
      ? [
          `The driver on ${driver.host} has stopped renewing its lease. If it has died: ${driveCommand(epic, policy, "--take-over")}`,
          ...warnings,
        ]
      : warnings,
    tickets,
    latest: timelines.latest,
    register: registerOf(epic, timelines),
    decisions: epic.decisions.map(({ id, text, baseline }) => ({
      id,
      text,
      baseline,
      inForce: canon.has(id),
      ticket: timelines.ticketOfDecision.get(id) ?? null,
      replacedBy: canon.has(id) ? null : (replacements.get(id) ?? null),
    })),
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
function registerOf({ verdicts, notices }: Epic, { correctivesOfMerge }: Timelines): RegisterRow[] {
  const rows = [
    ...verdicts.map(({ at, seq, ticket, sha, verdict, flags, ruling, summary, findings, agent }) => {
      const text = [summary, ...findings, agent && `Given by ${agent}.`].filter(Boolean).join("\n\n");
      return {
        at,
        seq,
        ticket,
        sha,
        kind: verdict,
        flags,
        ruling,
        text,
        correctives: correctivesOfMerge.get(sha) ?? [],
      };
    }),
    ...notices.map((notice) => ({
      ...notice,
      text: noticeText(notice),
      sha: null,
      flags: [],
      ruling: null,
      correctives: [],
    })),
  ];
  return rows.sort((a, b) => a.seq - b.seq).reverse();
}
