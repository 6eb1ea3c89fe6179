import type { Checked, Folds } from "../model/state.js";
import { addRun, noUsage, ticketOf } from "../model/state.js";
import { isForkStep } from "../model/steps.js";
import { offerOn } from "./forks.js";

/** Keeps what the team's checks have said and cost. Each of these runs after the event's own fold. */
export const foldChecks: Partial<Folds> = {
  "step-ended"(epic, { ticket, step, outcome, check, skipped = [] }, _, { by }) {
    if (ticket === null || (!check && skipped.length === 0)) return;
    const remote = by.kind === "worker";
    const news: Checked[] = skipped.map((one) => ({ ...one, outcome: "skipped", remote }));
    if (check && outcome === "passed") news.push({ ...check, outcome, remote });
    const work = isForkStep(step) ? offerOn(epic, ticket) : ticketOf(epic, ticket);
    const replaced = [check, ...skipped].map((one) => one?.name);
    work.checked = [...work.checked.filter(({ name }) => !replaced.includes(name)), ...news];
  },
  spent(epic, { check: name, tokens, usd }) {
    if (name === undefined) return;
    const usage = { ...(epic.usageByCheck.find((one) => one.name === name)?.usage ?? noUsage()) };
    addRun(usage, { tokens, usd });
    // Replaced, since the look-ahead to a lane's next step folds into a shallow copy.
    epic.usageByCheck = [...epic.usageByCheck.filter((one) => one.name !== name), { name, usage }];
  },
};
