import type { Author } from "../model/events.js";
import { type Folds, type Limit, subjectOf } from "../model/state.js";
import { workerOf } from "../rules/fallback.js";

// Lists are replaced here, never pushed to: the look-ahead to a lane's next step folds into a shallow copy.

function without(limits: Limit[], id: string, by: Author): Limit[] {
  return limits.filter(({ agent, worker }) => agent.id !== id || worker !== workerOf(by));
}

export const foldLimits = {
  "agent-limited"(epic, { type, ...limit }, { at }, { by }) {
    epic.limits = [...without(epic.limits, limit.agent.id, by), { ...limit, at, worker: workerOf(by) }];
  },
  "agent-restored"(epic, { agent }, _, { by }) {
    epic.limits = without(epic.limits, agent.id, by);
  },
} satisfies Partial<Folds>;

/** Runs after the event's own fold. */
export const foldFallback: Partial<Folds> = {
  "step-ended"(epic, { ticket, step, outcome, agent, byFallback }) {
    if (outcome === "stopped" || outcome === "crashed") return;
    epic.limits = epic.limits.map((one) => (one.ticket === ticket && one.step === step ? { ...one, step: null } : one));
    const subject = subjectOf(epic, ticket);
    const isNoted = subject.byFallback.some((one) => one.step === step && one.agent === agent);
    if (agent && byFallback && outcome === "passed" && !isNoted)
      subject.byFallback = [...subject.byFallback, { step, agent }];
  },
};
