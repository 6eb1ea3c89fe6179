import { isoTime } from "../../clock.js";
import type { Lease } from "../contract.js";
import type { Settings } from "./settings.js";

/** A lease as it is stored, from its grant until its release or its `expired` event. Times are in milliseconds. */
export interface Grant {
  leaseId: string;
  unit: string;
  agent: string;
  keyHash: string;
  token: number;
  generation: number;
  acquiredAt: number;
  expiresAt: number;
  /** What a renewal gets if it names no TTL. */
  ttlMs: number;
  metadata: Record<string, string>;
}

/**
 * A fact that matters until a given time: a released key, a used nonce, a claim that counts toward a quota.
 * A topic may have many marks, even equal ones. A store may drop a mark once `until` has passed.
 */
export interface Mark {
  /** Two lines: a unit, an agent or an owner, then the fact. So the marks of one subject sort together. */
  topic: string;
  until: number;
}

/** The part of a store that a batch needs. It may hold more than was asked for, but no grant twice. */
export interface State {
  settings: Settings;
  substrate: string;
  /** At least the highest token ever granted on the units in question. */
  token: number;
  grants: Grant[];
  marks: Mark[];
}

export function leaseOf(grant: Grant, substrate: string): Lease {
  return {
    leaseId: grant.leaseId,
    unit: grant.unit,
    agent: grant.agent,
    token: grant.token,
    generation: grant.generation,
    acquiredAt: isoTime(grant.acquiredAt),
    expiresAt: isoTime(grant.expiresAt),
    substrate,
    metadata: { ...grant.metadata },
  };
}

function topic(subject: string, fact: string): string {
  return `${subject}\n${fact}`;
}

export const topics = {
  releasedKey: (unit: string, keyHash: string): string => topic(unit, `key ${keyHash}`),
  forcedLease: (unit: string, leaseId: string): string => topic(unit, `forced ${leaseId}`),
  nonce: (signer: string, nonce: string): string => topic(signer, `nonce ${nonce}`),
  denials: (agent: string): string => topic(agent, "denials"),
  claims: (owner: string): string => topic(owner.toLowerCase(), "claims"),
  failures: (owner: string): string => topic(owner.toLowerCase(), "failures"),
};
