import { type Finding, type Guard, listed } from "./finding.js";
import { bare } from "./globs.js";
import { ACTIONS, type Action, type GuardSettings } from "./settings.js";

export interface Verdict {
  guard: Guard;
  action: Exclude<Action, "off">;
  paths: string[];
  why: string;
  /** What to record when a person allows it. */
  fingerprints: string[];
  /** Why it is only a note, where the settings would have stopped it. */
  lifted?: "allowed" | "signed-off";
}

/** What to do about the findings, gravest first. Those with one reason and one action become one verdict. */
export function verdictsOn(
  findings: readonly Finding[],
  { guards, files }: Pick<GuardSettings, "guards" | "files">,
  allowed: readonly string[] = [],
): Verdict[] {
  const signedOff = new Set(files.map(bare));
  const isAllowed = new Set(allowed);
  const liftOf = ({ guard, paths, fingerprint }: Finding): Verdict["lifted"] => {
    if (guards[guard] === "note") return undefined;
    if (guard === "protected" && paths.every((path) => signedOff.has(path))) return "signed-off";
    return isAllowed.has(fingerprint) ? "allowed" : undefined;
  };

  const verdicts = new Map<string, Verdict>();
  for (const found of findings) {
    const { guard, why } = found;
    const action = guards[guard];
    if (action === "off") continue;
    const lifted = liftOf(found);
    const key = JSON.stringify([guard, why, lifted]);
    const outcome = lifted ? { action: "note" as const, lifted } : { action };
    const verdict = verdicts.get(key) ?? { guard, ...outcome, paths: [], why, fingerprints: [] };
    for (const path of found.paths) verdict.paths.push(path);
    verdict.fingerprints.push(found.fingerprint);
    verdicts.set(key, verdict);
  }
  return [...verdicts.values()]
    .map((verdict) => {
      const paths = [...new Set(verdict.paths)];
      const why = paths.length > 0 ? `${verdict.why}: ${listed(paths)}.` : `${verdict.why}.`;
      return { ...verdict, paths, why, fingerprints: [...new Set(verdict.fingerprints)] };
    })
    .sort((a, b) => ACTIONS.indexOf(a.action) - ACTIONS.indexOf(b.action));
}
