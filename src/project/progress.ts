import type { Policy } from "../epic/model/policy.js";
import type { Epic, Usage } from "../epic/model/state.js";
import type { Step } from "../epic/model/steps.js";
import { estimate } from "../epic/rules/estimate.js";
import { leadingOffer } from "../epic/rules/offers.js";
import { landingOrder } from "../epic/rules/select.js";

export type { Progress } from "../driver/ports.js";

/** How far an epic is, and what is being done to it now. */
export interface Activity {
  merged: number;
  /** The number of tickets that are not cancelled, reverts aside. */
  wanted: number;
  usage: Usage;
  budget: Policy["budget"];
  /** About how long the rest will take, going by the epic's own merged tickets. */
  leftMs: number | undefined;
  /** `id` and `title` are those of the ticket, or of the epic for a step of its own. */
  running: { id: string; title: string; step: Step; at: string }[];
  /** The tickets in the merge queue, which `running` leaves out. The first lands first. */
  queue: string[];
}

export function activityOf(epic: Epic, policy: Policy): Activity {
  const tickets = [...epic.tickets.values()].filter(({ end }) => end !== "cancelled");
  const offers = tickets.map((ticket) => ({ ...ticket, running: leadingOffer(ticket)?.running }));
  const running = [epic, ...tickets, ...offers].flatMap(({ id, running, record }) =>
    running && running.step !== "merge" ? [{ id, title: record.title, step: running.step, at: running.at }] : [],
  );
  const leftMs = tickets.some(({ end }) => !end) ? estimate(epic, policy, [epic])?.timeMs.likely : undefined;
  const wanted = tickets.filter(({ corrective }) => !corrective?.reverts);
  return {
    merged: wanted.filter(({ end }) => end).length,
    wanted: wanted.length,
    usage: epic.usage,
    budget: policy.budget,
    leftMs,
    running,
    queue: landingOrder(epic, policy),
  };
}
