import { applicantOf, denialsTopic, ttlRefusal } from "./acquire.js";
import type { CommandOf, LeaseCommand } from "./commands.js";
import { memberOf, membersOf } from "./roster.js";
import { countsAgents, isDriverUnit, type Settings } from "./settings.js";
import { topics } from "./state.js";

/** What a store must load for a batch, and keep from changing until it commits. */
export interface Needs {
  /** Every grant on these units. */
  units: Set<string>;
  /** Every grant of these agents. Empty unless `countsAgents`. */
  agents: Set<string>;
  /** Every mark on these topics. */
  topics: Set<string>;
  /** Every grant there is. */
  allGrants: boolean;
}

export function needsOf(settings: Settings, commands: readonly LeaseCommand[]): Needs {
  const needs: Needs = { units: new Set(), agents: new Set(), topics: new Set(), allGrants: false };
  for (const command of commands) {
    if ("unit" in command) needs.units.add(command.unit);
    if ("keyHash" in command) needs.topics.add(topics.releasedKey(command.unit, command.keyHash));
    if (typeof command.proof === "object") needs.topics.add(topics.nonce(command.proof.signer, command.proof.nonce));
    if (command.op === "force-release") needs.topics.add(topics.forcedLease(command.unit, command.leaseId));
    if (command.op === "list" || command.op === "expire") needs.allGrants = true;
    if (command.op === "acquire") addPolicyNeeds(needs, settings, command);
  }
  return needs;
}

function addPolicyNeeds(needs: Needs, settings: Settings, command: CommandOf<"acquire">): void {
  const restricted = countsAgents(settings) || settings.paused || settings.denylist.length > 0;
  if (restricted || ttlRefusal(settings, command)) needs.topics.add(denialsTopic(settings, command));
  if (settings.agentCap !== null && !isDriverUnit(command.unit)) needs.agents.add(command.agent);
  const owner = memberOf(settings.roster, applicantOf(command))?.owner;
  if (owner === undefined) return;
  for (const { agent } of membersOf(settings.roster, owner)) needs.agents.add(agent);
  needs.topics.add(topics.claims(owner)).add(topics.failures(owner));
}
