import { CLAIMS_FOLDER, type Claim, liveUntil, parseClaim } from "./format.js";

/** What one commit did to one `.aisp` file. */
export interface FileChange {
  commit: string;
  path: string;
  kind: "added" | "rewritten" | "deleted";
  /** Empty once deleted. */
  text: string;
}

interface Overlap {
  unit: string;
  agent: string;
  /** The other agents whose claims were live. */
  rivals: string[];
  commit: string;
}

export interface Audit {
  claims: number;
  releases: number;
  unreadable: number;
  peakLive: number;
  overlaps: Overlap[];
}

/** Replays a claims branch, oldest change first. Each write is judged at its own `ts`: commit times prove nothing. */
export function auditClaims(changes: Iterable<FileChange>, unitCap: number): Audit {
  const audit: Audit = { claims: 0, releases: 0, unreadable: 0, peakLive: 0, overlaps: [] };
  const standing = new StandingClaims();
  for (const change of changes) {
    standing.remove(change.path);
    if (change.path.startsWith(CLAIMS_FOLDER)) {
      if (change.kind === "added") audit.claims++;
      if (change.kind === "deleted") audit.releases++;
    }
    if (change.kind === "deleted") continue;

    const claim = parseClaim(change.path, change.text);
    if (!claim) {
      audit.unreadable++;
      continue;
    }
    const { unit, agent, claimedAt } = claim;
    const rivals = standing.agentsOn(unit, claimedAt);
    if (rivals.length >= unitCap) audit.overlaps.push({ unit, agent, rivals, commit: change.commit });
    standing.add(change.path, claim);
    audit.peakLive = Math.max(audit.peakLive, standing.countLive(claimedAt));
  }
  return audit;
}

/** The readable claims in the tree, indexed so that a branch that nobody reaps is still quick to replay. */
class StandingClaims {
  private readonly byPath = new Map<string, Claim>();
  private readonly byUnit = new Map<string, Set<Claim>>();
  /** Ascending. */
  private readonly ends: number[] = [];

  add(path: string, claim: Claim): void {
    this.byPath.set(path, claim);
    this.byUnit.set(claim.unit, (this.byUnit.get(claim.unit) ?? new Set<Claim>()).add(claim));
    this.ends.splice(this.countEndedBefore(liveUntil(claim)), 0, liveUntil(claim));
  }

  remove(path: string): void {
    const claim = this.byPath.get(path);
    if (!claim) return;
    this.byPath.delete(path);
    this.byUnit.get(claim.unit)?.delete(claim);
    this.ends.splice(this.countEndedBefore(liveUntil(claim)), 1);
  }

  agentsOn(unit: string, now: number): string[] {
    const live = [...(this.byUnit.get(unit) ?? [])].filter((claim) => now <= liveUntil(claim));
    return live.map((claim) => claim.agent).sort();
  }

  countLive(now: number): number {
    return this.ends.length - this.countEndedBefore(now);
  }

  private countEndedBefore(time: number): number {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.ends[middle] ?? time) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
