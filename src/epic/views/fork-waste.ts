import { type Attempt, type WasteReport, wasteAmong } from "../../leases/forks/waste.js";
import { fold } from "../fold/index.js";
import type { Entry, Event } from "../model/events.js";
import { type Epic, isOver, newEpic, type Offer, type Source, type Ticket, ticketOf } from "../model/state.js";
import { isSameSource } from "../rules/offers.js";
import { endsOffer } from "../rules/volunteering.js";

export interface TimedAttempt extends Attempt {
  /** How long each of its verifier runs took. */
  runsMs: number[];
}

export interface TimedWaste extends WasteReport {
  verifier_runs: number;
  verifier_ms: number;
  wasted_verifier_ms: number;
}

/** A commit on offer, followed through the journal. */
interface Followed {
  ticket: string;
  source: Source;
  seq: number;
  running: Offer["running"];
  runsMs: number[];
}

/** The refusals of a step that ends before it runs anything. */
const UNTRIED = ["sandbox", "gone", "conflict", "path"];

export function timedWaste(attempts: TimedAttempt[]): TimedWaste {
  const runs = attempts.flatMap(({ runsMs }) => runsMs);
  const wasted = attempts.flatMap(({ state, runsMs }) => (state === "closed" ? runsMs : []));
  const sum = (times: number[]): number => times.reduce((total, ms) => total + ms, 0);
  return {
    ...wasteAmong(attempts, "commits from forks"),
    estimated_wasted_gate_a_runs: wasted.length,
    verifier_runs: runs.length,
    verifier_ms: sum(runs),
    wasted_verifier_ms: sum(wasted),
  };
}

/** Each commit that a fork offered in a journal, and the project's own work on each ticket. */
export function attemptsIn(id: string, entries: Entry[]): TimedAttempt[] {
  const epic = newEpic(id);
  const followed = new Map<string, Followed>();
  const own = new Map<string, number>();
  const offerOf = ({ ticket, source }: Followed): Offer | undefined =>
    ticketOf(epic, ticket).offers.find((offer) => isSameSource(offer, source));

  for (const entry of entries) {
    const { seq } = fold(epic, entry);
    for (const event of entry.events) {
      if (event.type === "committed" && !own.has(event.ticket)) own.set(event.ticket, seq);
      if (event.type !== "fork-admitted" && event.type !== "fork-refused") continue;
      const key = JSON.stringify([event.ticket, event.owner, event.sha, event.pullRequest?.number]);
      if (!followed.has(key))
        followed.set(key, { ticket: event.ticket, source: event, seq, running: null, runsMs: [] });
    }
    const named = new Set(entry.events.map((event) => "ticket" in event && event.ticket));
    for (const one of followed.values()) {
      if (!named.has(one.ticket)) continue;
      const running = offerOf(one)?.running ?? null;
      if (one.running && one.running.dispatch !== running?.dispatch) one.runsMs.push(...runOf(one, one.running, entry));
      one.running = running;
    }
  }

  const fromForks = [...followed.values()].map((one) => ({
    unit: `${id}/${one.ticket}`,
    owner: `fork ${one.source.owner}`,
    number: one.seq,
    state: stateOfOffer(epic, ticketOf(epic, one.ticket), offerOf(one)),
    fromFork: true,
    runsMs: one.runsMs,
  }));
  const fromLanes = [...own].map(([ticket, number]) => ({
    unit: `${id}/${ticket}`,
    owner: "project",
    number,
    state: stateOfLane(epic, ticketOf(epic, ticket)),
    fromFork: false,
    runsMs: [],
  }));
  return [...fromForks, ...fromLanes];
}

/** The time of the step that `entry` ends, if that step ran the verifier. */
function runOf({ ticket, source }: Followed, started: NonNullable<Offer["running"]>, entry: Entry): number[] {
  const events: Event[] = entry.events.filter((event) => "ticket" in event && event.ticket === ticket);
  const refusal = events.find((event) => event.type === "fork-refused" && isSameSource(event, source));
  const reason = refusal?.type === "fork-refused" ? refusal.reason : "";
  const verified =
    started.step === "fork-verify"
      ? !UNTRIED.includes(reason)
      : started.step === "fork-merge" && (reason === "verify" || events.some(({ type }) => type === "fork-verified"));
  if (!verified) return [];
  // The next run records a crash, and that may be days later.
  const crashed = events.some((event) => event.type === "step-ended" && event.outcome === "crashed");
  return [crashed ? 0 : Math.max(0, Date.parse(entry.at) - Date.parse(started.at)) || 0];
}

function stateOfOffer(epic: Epic, ticket: Ticket, offer: Offer | undefined): Attempt["state"] {
  if (offer?.merged) return "merged";
  return endsOffer(offer?.refusal) || ticket.end || isOver(epic) ? "closed" : "open";
}

function stateOfLane(epic: Epic, { end, offers }: Ticket): Attempt["state"] {
  if (end === "merged" && !offers.some(({ merged }) => merged)) return "merged";
  return end || isOver(epic) ? "closed" : "open";
}
