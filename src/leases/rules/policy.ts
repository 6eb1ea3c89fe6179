import { isoTime } from "../../clock.js";
import type { Denied } from "../contract.js";
import { denied } from "./commands.js";
import { memberOf, membersOf, ownerOf, type Quota, sameOwner, TRUST_TIERS, type TrustTier } from "./roster.js";
import type { Settings } from "./settings.js";

export const HOUR_MS = 3_600_000;

const QUOTAS: Record<TrustTier, Quota> = {
  observer: { liveLeases: 0, openPullRequests: 0, claimsPerHour: 0, failuresPerHour: 3 },
  trial: { liveLeases: 1, openPullRequests: 1, claimsPerHour: 12, failuresPerHour: 3 },
  trusted: { liveLeases: 5, openPullRequests: 5, claimsPerHour: 120, failuresPerHour: 3 },
  operator: { liveLeases: null, openPullRequests: null, claimsPerHour: null, failuresPerHour: null },
};

export type AccessRules = Pick<Settings, "paused" | "denylist" | "roster">;

/** An agent that asks for a lease, or the owner of a pull request at the merge chokepoint. */
type Applicant = { agent: string } | { owner: string };

/** What the owner already has, over all of its agents and apart from this request. What is left out is not judged. */
export interface QuotaUse {
  liveLeases?: number;
  openPullRequests?: number;
  claimsPerHour?: number;
  /** When its leases failed or expired, over the last two hours at least. */
  failedAt?: number[];
}

const COUNTED = [
  ["liveLeases", "lease-quota", "live leases"],
  ["openPullRequests", "pull-request-quota", "open pull requests"],
  ["claimsPerHour", "claim-quota", "claims an hour"],
] as const;

/** The one policy of the stores, the service and the merge chokepoint: why the applicant gets nothing new, if so. */
export function refusalOf(policy: AccessRules, applicant: Applicant, usage: QuotaUse, now: number): Denied | undefined {
  if (policy.paused) return denied("paused", "The store is paused. An operator can run `drover lease resume`.");
  const standing = standingOf(policy, applicant);
  if (!standing || "outcome" in standing) return standing;
  const { owner, tier } = standing;
  const quota = { ...QUOTAS[tier], ...ownerOf(policy.roster, owner)?.quota };
  const cooledAt = cooldownEnd(usage.failedAt ?? [], quota.failuresPerHour);
  if (now < cooledAt) return denied("cooldown", `${owner} failed too often, and may try at ${isoTime(cooledAt)}.`);
  for (const [measure, reason, words] of COUNTED) {
    const [used, limit] = [usage[measure], quota[measure]];
    if (used !== undefined && limit !== null && used >= limit) {
      return denied(reason, `${owner} (${tier}) has reached the quota of ${words}, which is ${limit}.`);
    }
  }
  return undefined;
}

/** The applicant's owner and tier, or why it has none. Undefined for an agent where there is no roster. */
export function standingOf(
  { denylist, roster }: AccessRules,
  applicant: Applicant,
): { owner: string; tier: TrustTier } | Denied | undefined {
  const member = "agent" in applicant ? memberOf(roster, applicant.agent) : undefined;
  const name = "agent" in applicant ? applicant.agent : applicant.owner;
  const owner = "owner" in applicant ? applicant.owner : member?.owner;
  const listed = denylist.find((entry) => entry === name || (owner !== undefined && sameOwner(entry, owner)));
  if (listed) return denied("denylisted", `${listed} is on the denylist.`);
  if (owner === undefined) return roster ? denied("unlisted", `${name} is not on the roster.`) : undefined;

  const members = member ? [member] : membersOf(roster, owner);
  if (members.length === 0) return { owner, tier: "trial" };
  const active = members.filter(({ status }) => status === "active");
  const tier = TRUST_TIERS.findLast((each) => active.some((one) => one.tier === each));
  if (tier) return { owner, tier };
  return members.some(({ status }) => status === "paused")
    ? denied("agent-paused", `${name} is paused on the roster.`)
    : denied("revoked", `${name} has been revoked.`);
}

function cooldownEnd(failedAt: number[], limit: number | null): number {
  if (limit === null) return 0;
  const times = failedAt.toSorted((a, b) => a - b);
  const last = times.findLast((time, index) => time - (times[index - limit + 1] ?? -Infinity) <= HOUR_MS);
  return last === undefined ? 0 : last + HOUR_MS;
}
