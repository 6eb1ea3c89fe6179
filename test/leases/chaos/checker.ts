import type { LeaseEvent } from "../../../src/leases/index.js";
import type { Call } from "./history.js";
import { leaseModel, type Terms } from "./model.js";
import { unexplained } from "./search.js";

const CALLS_SHOWN = 12;

/** For each part of the history that is not linearizable, the answer that nothing explains and what led up to it. */
export function violations(calls: Call[], terms: Terms) {
  return independentParts(calls, terms).flatMap((part) => {
    const stuck = unexplained(part, leaseModel(terms, part));
    if (!stuck) return [];
    const { request, answer, answeredAt } = stuck.call;
    const before = part.filter((call) => call.request.unit === request.unit && call.sentAt < answeredAt);
    const held = stuck.state[request.unit].claims.filter(({ status }) => status === "held");
    return [
      `${request.op} ${answer?.outcome}: ${stuck.gaveUp ? "the search gave up before an" : "no"} order explains it`,
      JSON.stringify(stuck.call),
      `The model had: ${JSON.stringify(held)}. The last calls on ${request.unit} were:`,
      ...before.slice(-CALLS_SHOWN).map((call) => JSON.stringify(call)),
    ].join("\n");
  });
}

/** Units are judged apart, except that an agent cap ties together all those that one agent asks for. */
function independentParts(calls: Call[], { agentCap }: Terms) {
  const joinedTo = new Map<string, string>();
  const rootOf = (name: string): string => (joinedTo.has(name) ? rootOf(joinedTo.get(name) ?? "") : name);
  for (const { request } of agentCap < Infinity ? calls : []) {
    if (request.op !== "acquire") continue;
    const [unit, agent] = [rootOf(request.unit), rootOf(`agent\n${request.agent}`)];
    if (unit !== agent) joinedTo.set(agent, unit);
  }
  const roots = calls.map(({ request }) => rootOf(request.unit));
  return [...new Set(roots)].map((root) => calls.filter((_, index) => roots[index] === root));
}

/** Each grant that a client was told of must be in the store's own history, once. */
export function unrecorded(calls: Call[], events: LeaseEvent[]) {
  const acquired = events.filter(({ event_type }) => event_type === "acquired").map(({ lease_id }) => lease_id);
  return calls.flatMap(({ answer }) => {
    if (answer?.outcome !== "granted") return [];
    const count = acquired.filter((id) => id === answer.lease.leaseId).length;
    return count === 1 ? [] : `the grant of ${answer.lease.unit} with token ${answer.lease.token} has ${count} events`;
  });
}
