import { isoTime } from "../../../clock.js";
import { DroverError } from "../../../errors.js";

export const CLAIMS_FOLDER = "claims/";
export const MIN_TTL_SECONDS = 600;
export const MAX_TTL_SECONDS = 86_400;

interface ClaimName {
  unit: string;
  agent: string;
}

export interface Claim extends ClaimName {
  /** The format's `ts`, in milliseconds since the epoch. */
  claimedAt: number;
  ttlSeconds: number;
}

const PATH = /^claims\/([^./]+)\.([^./]+)\.aisp$/;
const TS = /\bts\s*≜\s*(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))/i;
const TTL = /\bttl\s*≜\s*(\d{1,10})\s*[;}]/i;

/** Throws `usage` for ids that the format has no way to escape. */
export function checkClaimName(name: ClaimName): void {
  if (!/[./\\;{}≜]/.test(name.unit + name.agent) && Buffer.byteLength(claimPath(name)) <= 255) return;
  const hint = "There, ids cannot have . / \\ ; { } or ≜, and the two together must fit in a file's name.";
  throw new DroverError("usage", `A claims branch cannot hold "${name.unit}" for "${name.agent}".`, hint);
}

export function claimPath({ unit, agent }: ClaimName): string {
  return `${CLAIMS_FOLDER}${unit}.${agent}.aisp`;
}

/** The claim in a file, or nothing if the file is out of place or has no readable times. The path names the claim. */
export function parseClaim(path: string, text: string): Claim | undefined {
  const [, unit, agent] = PATH.exec(path) ?? [];
  const ts = TS.exec(text)?.[1] ?? "";
  // Date takes the 31st of June for the 1st of July.
  const claimedAt = new Date(ts.slice(0, 10)).toJSON()?.startsWith(ts.slice(0, 10)) ? Date.parse(ts) : Number.NaN;
  const ttlSeconds = Number(TTL.exec(text)?.[1]);
  if (!unit || !agent || Number.isNaN(claimedAt) || Number.isNaN(ttlSeconds)) return undefined;
  return { unit, agent, claimedAt, ttlSeconds };
}

export function formatClaim({ unit, agent, claimedAt, ttlSeconds }: Claim): string {
  const ts = `${isoTime(claimedAt).slice(0, 19)}Z`;
  return [
    `𝔸5.1.claim.${unit}.${agent}@${ts.slice(0, 10)}`,
    "γ≔unsorry.claim",
    `⟦Ω:Claim⟧{goal≜${unit}; agent≜${agent}}`,
    `⟦Σ:Times⟧{ts≜${ts}; ttl≜${ttlSeconds}}`,
    "⟦Γ:Expiry⟧{now>ts+ttl⇒expired}",
    "⟦Λ:Release⟧{release≜λ_.rm(self)}",
    "⟦Ε⟧⟨δ≜0.60;τ≜◊⁺⟩",
    "",
  ].join("\n");
}

/** The last moment at which the claim is live. Unlike a lease, it still holds at that very moment. */
export function liveUntil(claim: Claim): number {
  return claim.claimedAt + claim.ttlSeconds * 1000;
}
