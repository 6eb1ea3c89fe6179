export const TRUST_TIERS = ["observer", "trial", "trusted", "operator"] as const;
export const MEMBER_STATUSES = ["active", "paused", "revoked"] as const;

export type TrustTier = (typeof TRUST_TIERS)[number];

export interface Member {
  agent: string;
  owner: string;
  /** Ed25519, as 43 characters of base64url. Without one, the agent cannot sign requests. */
  publicKey?: string;
  tier: TrustTier;
  status: (typeof MEMBER_STATUSES)[number];
}

/** Null is no limit. */
export interface Quota {
  liveLeases: number | null;
  openPullRequests: number | null;
  claimsPerHour: number | null;
  /** This many failures or expiries within an hour bring an hour's cooldown. */
  failuresPerHour: number | null;
}

export interface Owner {
  name: string;
  /** Where the sequencer looks for this owner's requests. */
  fork?: string;
  /** Overrides the quota of the tier. */
  quota?: Partial<Quota>;
}

export interface Roster {
  members: Member[];
  owners: Owner[];
}

/** Owners are accounts on a forge, where letter case makes no difference. */
export function sameOwner(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

export function memberOf(roster: Roster | null, agent: string): Member | undefined {
  return roster?.members.find((member) => member.agent === agent);
}

export function ownerOf(roster: Roster | null, name: string): Owner | undefined {
  return roster?.owners.find((owner) => sameOwner(owner.name, name));
}

export function membersOf(roster: Roster | null, owner: string): Member[] {
  return roster?.members.filter((member) => sameOwner(member.owner, owner)) ?? [];
}

/** A maintainer opens a project to forks by listing one on the roster. */
export function takesForks({ roster }: { roster: Roster | null }): boolean {
  return roster?.owners.some(({ fork }) => fork !== undefined) ?? false;
}

/** The agent, if it is a volunteer: one that is no operator, and whose owner has a fork. */
export function volunteerOf(roster: Roster | null, agent: string): (Member & { fork: string }) | undefined {
  const member = memberOf(roster, agent);
  const fork = member && member.tier !== "operator" ? ownerOf(roster, member.owner)?.fork : undefined;
  return member && fork !== undefined ? { ...member, fork } : undefined;
}

/** The active volunteers who have no key yet. */
export function awaitingKeys(roster: Roster | null): { agent: string; fork: string }[] {
  const keyless = roster?.members.filter(({ publicKey, status }) => !publicKey && status === "active") ?? [];
  return keyless.flatMap(({ agent }) => volunteerOf(roster, agent) ?? []);
}

export function withEntries(roster: Roster | null, member?: Member, owner?: Owner): Roster {
  const { members = [], owners = [] } = roster ?? {};
  return {
    members: member ? replacing(members, memberOf(roster, member.agent), member) : members,
    owners: owner ? replacing(owners, ownerOf(roster, owner.name), owner) : owners,
  };
}

function replacing<T>(entries: T[], old: T | undefined, entry: T): T[] {
  return old ? entries.with(entries.indexOf(old), entry) : [...entries, entry];
}
