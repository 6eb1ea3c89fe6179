import type { Event, EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Step } from "../model/steps.js";

/** The deliver lane up to its last review, with its detours. None of these moves the epic branch. */
const DELIVERY: readonly Step[] = [
  "sync",
  "implement",
  "review",
  "fix",
  "final-review",
  "test",
  "docs",
  "verify",
  "open-pr",
  "pr-review",
  "resolve",
];

/** Whether the step is this run's to take. */
export function isOurShare({ share }: Policy, step: Step): boolean {
  return share === "all" || DELIVERY.includes(step) === (share === "delivery");
}

/** What parks an epic when it befalls the driver. On a worker's machine it says nothing of any other. */
export type ParkCause = EventOf<"environment-failed" | "capacity-parked">;

export function isParkCause(event: Event): event is ParkCause {
  return event.type === "environment-failed" || event.type === "capacity-parked";
}
