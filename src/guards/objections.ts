import { type Finding, type Guard, listed } from "./finding.js";
import { bare } from "./globs.js";
import { GUARD_ACTIONS, type GuardAction, type GuardSettings } from "./settings.js";

export interface Objection {
  guard: Guard;
  action: Exclude<GuardAction, "off">;
  paths: string[];
  why: string;
  /** What to record when a person allows it. */
  fingerprints: string[];
  /** Why it is only a note, where the settings would have stopped it. */
  lifted?: "allowed" | "signed-off" | undefined;
}

/** What to do about the findings, gravest first. Those with one reason and one action become one objection. */
export function objectionsTo(
  findings: readonly Finding[],
  { guards, files }: Pick<GuardSettings, "guards" | "files">,
  allowed: readonly string[] = [],
): Objection[] {
  const signedOff = new Set(files.map(bare));
  const isAllowed = new Set(allowed);
  const liftOf = ({ guard, paths, fingerprint, onlyNote }: Finding): Objection["lifted"] => {
    if (guards[guard] === "note" || onlyNote) return undefined;
    if (guard === "protected" && paths.every((path) => signedOff.has(path))) return "signed-off";
    return isAllowed.has(fingerprint) ? "allowed" : undefined;
  };

  const objections = new Map<string, Objection>();
  for (const found of findings) {
    const { guard, why } = found;
    const setting = guards[guard];
    if (setting === "off") continue;
    const action = found.onlyNote ? "note" : setting;
    const lifted = liftOf(found);
    const key = JSON.stringify([guard, why, lifted]);
    const outcome = lifted ? { action: "note" as const, lifted } : { action };
    const objection = objections.get(key) ?? { guard, ...outcome, paths: [], why, fingerprints: [] };
    for (const path of found.paths) objection.paths.push(path);
    objection.fingerprints.push(found.fingerprint);
    objections.set(key, objection);
  }
  return [...objections.values()]
    .map((objection) => {
      const paths = [...new Set(objection.paths)];
      const why = paths.length > 0 ? `${objection.why}: ${listed(paths)}.` : `${objection.why}.`;
      return { ...objection, paths, why, fingerprints: [...new Set(objection.fingerprints)] };
    })
    .sort((a, b) => GUARD_ACTIONS.indexOf(a.action) - GUARD_ACTIONS.indexOf(b.action));
}
