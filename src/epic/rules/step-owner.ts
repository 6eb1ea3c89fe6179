import type { Event, EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Step } from "../model/steps.js";

/** The steps that a remote worker takes: those that build and review a ticket. None of them moves the epic branch. */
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

/** Whether the step is this run's to take. Each run has checks of its own to see to. */
export function isOurShare({ share }: Policy, step: Step): boolean {
  return share === "all" || step === "team-check" || DELIVERY.includes(step) === (share === "delivery");
}

/** An event that parks the epic if it happens to the driver. On a remote worker, it stops only that machine. */
export type ParkCause = EventOf<"environment-failed" | "capacity-parked">;

export function isParkCause(event: Event): event is ParkCause {
  return event.type === "environment-failed" || event.type === "capacity-parked";
}
