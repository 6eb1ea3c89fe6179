import { formatDuration } from "../../duration.js";
import { PLAIN, waitName } from "../../plain-names.js";
import { commandLine, oneLine } from "../../words.js";
import { epicBranch, ticketBranch } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, isOver, known } from "../model/state.js";
import { isActive } from "../rules/epic-state.js";
import { driveLine } from "./drive-command.js";
import { waitingOn } from "./waits.js";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const STUCK_DRIVER_MS = 8 * HOUR_MS;
const STALLED_EPIC_MS = 3 * DAY_MS;
/** A long run refreshes the heartbeat only once a day. */
const LATE_HEARTBEAT_MS = DAY_MS + 2 * HOUR_MS;
const CAPACITY = { longMs: DAY_MS, times: 3, withinMs: 7 * DAY_MS };
const LOGS_KEPT_MS = 14 * DAY_MS;
const CLOSED_KEPT_MS = 14 * DAY_MS;

/** One line of the janitor's digest. */
export interface HealthFinding {
  kind: "waiting" | "stuck-driver" | "stalled-epic" | "heartbeat" | "long-capacity-park" | "frequent-capacity-parks";
  epic: string | null;
  ticket?: string;
  why: string;
  since?: string;
  command: string;
}

interface Survey {
  epics: Epic[];
  /** The runs that hold a lease. */
  liveRuns: ReadonlySet<string>;
  heartbeatAt: string | undefined;
  nowMs: number;
}

export function findingsOf(survey: Survey, policyFor: (epic: Epic) => Policy): HealthFinding[] {
  const open = survey.epics.filter((epic) => epic.signoff && !isOver(epic));
  const ofEpics = open.flatMap((epic) => [
    ...waits(epic, policyFor(epic)),
    ...idleness(epic, survey),
    ...parks(epic, survey),
  ]);
  return [...heartbeat(survey), ...ofEpics];
}

/** A usage limit waits on time, not on a person: it is a finding only when it is long or frequent. */
function waits(epic: Epic, policy: Policy): HealthFinding[] {
  return waitingOn(epic, policy)
    .filter(({ kind }) => kind !== "capacity")
    .map(({ ticket, why, since, command, ...wait }) => ({
      kind: "waiting",
      epic: epic.id,
      ticket,
      why: `${waitName(wait)}: ${oneLine(why)}`,
      since,
      command,
    }));
}

function idleness(epic: Epic, { liveRuns, nowMs }: Survey): HealthFinding[] {
  const { id, owner } = epic;
  const progressAt = (epic.lastProgress ?? known(epic.signoff, "a sign-off")).at;
  const findings: HealthFinding[] = [];
  if (owner && liveRuns.has(owner.run)) {
    const since = Date.parse(owner.at) > Date.parse(progressAt) ? owner.at : progressAt;
    const why = `Run ${owner.run} on ${owner.host} renews its lease, but no ticket has changed state.`;
    if (nowMs - Date.parse(since) > STUCK_DRIVER_MS)
      findings.push({ kind: "stuck-driver", epic: id, why, since, command: commandLine("drover", "log", id) });
  }
  if (isActive(epic) && nowMs - Date.parse(progressAt) > STALLED_EPIC_MS) {
    const command = commandLine("drover", "status", id);
    findings.push({ kind: "stalled-epic", epic: id, why: "No ticket has changed state.", since: progressAt, command });
  }
  return findings;
}

function parks({ id, capacity, notices }: Epic, { nowMs }: Survey): HealthFinding[] {
  const command = commandLine("drover", "status", id);
  const findings: HealthFinding[] = [];
  if (capacity && nowMs - Date.parse(capacity.at) > CAPACITY.longMs) {
    const why = `The ${capacity.tier} model is unavailable: ${oneLine(capacity.why)}`;
    findings.push({ kind: "long-capacity-park", epic: id, why, since: capacity.at, command });
  }
  const recent = notices.filter(
    ({ kind, at }) => kind === "CAPACITY_PARK" && nowMs - Date.parse(at) <= CAPACITY.withinMs,
  );
  if (recent.length >= CAPACITY.times) {
    const why = `It has stopped for an unavailable model ${recent.length} times in ${formatDuration(CAPACITY.withinMs)}.`;
    findings.push({ kind: "frequent-capacity-parks", epic: id, why, command });
  }
  return findings;
}

function heartbeat({ epics, heartbeatAt: since, nowMs }: Survey): HealthFinding[] {
  const missing = since ? nowMs - Date.parse(since) > LATE_HEARTBEAT_MS : epics.some(isActive);
  const why = since ? "No drive has refreshed the heartbeat." : "An epic is signed off, and no drive has ever run.";
  const command = driveLine(epics.find(isActive)?.owner?.flags ?? {});
  return missing ? [{ kind: "heartbeat", epic: null, why, since, command }] : [];
}

export function digestOf(findings: HealthFinding[], nowMs: number): string {
  const lines = findings.map(({ kind, epic, ticket, why, since, command }) => {
    const age = since ? ` (for ${formatDuration(Math.max(1000, nowMs - Date.parse(since)))})` : "";
    // The `why` of a wait opens with the name of its own kind.
    const name = kind === "waiting" ? "" : `${PLAIN.finding[kind]}: `;
    return `${[epic ?? "Drover", ticket].filter(Boolean).join(" ")}${age}: ${name}${why}\n  $ ${command}`;
  });
  return lines.join("\n");
}

interface SpentBranch {
  branch: string;
  tip: string;
  /** A merge that Drover did not make from this tip. The branch is spent only if git finds its work there. */
  ifIn?: string;
}

/**
 * The branches of a merged epic that hold nothing but what was merged, with their tips. One that has moved since, or
 * whose ticket was cancelled, has work that is nowhere else. Of an epic that was closed long enough ago, they are all
 * those that have not moved since.
 */
export function spentBranches(epic: Epic, tips: ReadonlyMap<string, string>, nowMs: number): SpentBranch[] {
  const isAbandoned = epic.closed !== null && nowMs - Date.parse(epic.closed.at) > CLOSED_KEPT_MS;
  if (!epic.merged && !isAbandoned) return [];
  const unmoved = (branch: string, tip: string | null, ifIn?: string): SpentBranch[] =>
    tip && tips.get(branch) === tip ? [{ branch, tip, ...(ifIn && { ifIn }) }] : [];
  const ofTickets = [...epic.tickets.values()].flatMap(({ id, head, mergeSha, reverted, changed, offers }) => {
    if (isAbandoned) return unmoved(ticketBranch(epic, id), head);
    const merge = mergeSha ?? reverted?.merge;
    // What a merge changed is on record only if Drover made it.
    const isOwn = changed !== null && !offers.some(({ merged }) => merged);
    return merge ? unmoved(ticketBranch(epic, id), head, isOwn ? undefined : merge) : [];
  });
  return [...unmoved(epicBranch(epic), epic.head), ...ofTickets];
}

export function areLogsSpent(epic: Epic, writtenAtMs: number, nowMs: number): boolean {
  return isOver(epic) && nowMs - writtenAtMs > LOGS_KEPT_MS;
}
