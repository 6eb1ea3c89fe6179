import type { Identity } from "./identity.js";
import { memberOf, type Roster } from "./rules/roster.js";

export const OPERATOR_KEY_HINT =
  "Set DROVER_IDENTITY to an operator's identity file: the one that `drover lease keygen` made, or that `drover swarm init` keeps in ~/.drover/identities on the machine where it ran.";

/** Why a store that takes only signed requests would take none from this identity. */
export function whyNotListed(roster: Roster, identity: Identity | undefined): string | undefined {
  if (!identity) return "The lease store takes only signed requests, and this machine has no key for it.";
  const { agent, publicKey } = identity;
  const member = memberOf(roster, agent);
  if (!member?.publicKey) return `This machine signs as ${agent}, for whom the roster has no key.`;
  if (member.publicKey !== publicKey) return `This machine signs as ${agent}, for whom the roster has another key.`;
  return member.status === "active"
    ? undefined
    : `This machine signs as ${agent}, who is ${member.status} on the roster.`;
}

/** Why it would not let this identity drive, or change its roster. */
export function whyNotOperator(roster: Roster, identity: Identity | undefined): string | undefined {
  const why = whyNotListed(roster, identity);
  if (why || !identity || memberOf(roster, identity.agent)?.tier === "operator") return why;
  return `This machine signs as ${identity.agent}, who is not an operator.`;
}
