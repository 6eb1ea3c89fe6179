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

/**
 * Each grant that a client was told of must be in the store's own history, once. A claims branch names a lease by its
 * unit and agent alone, so an acquire that is repeated after its claim ended makes another under the same id. There a
 * grant is known by its time too, and each send may have made one.
 */
export function unrecorded(calls: Call[], events: LeaseEvent[], { hasKeys }: Pick<Terms, "hasKeys">) {
  const acquired = events.filter(({ event_type }) => event_type === "acquired");
  return calls.flatMap(({ answer }) => {
    if (answer?.outcome !== "granted") return [];
    const { leaseId, acquiredAt, unit, token } = answer.lease;
    const own = acquired.filter(({ lease_id }) => lease_id === leaseId);
    const count = hasKeys || own.some(({ occurred_at }) => occurred_at === acquiredAt) ? own.length : 0;
    const most = hasKeys ? 1 : mostSends(calls, answer.key);
    return count >= 1 && count <= most ? [] : `the grant of ${unit} with token ${token} has ${count} events`;
  });
}

/** A client sends an acquire once, or up to three times if its lease runs out while it waits for the answer. */
function mostSends(calls: Call[], key: string) {
  return calls.reduce((sum, { request, sentAt, answeredAt }) => {
    if (request.op !== "acquire" || request.key !== key) return sum;
    return sum + (answeredAt - sentAt < request.ttlMs ? 1 : 3);
  }, 0);
}
