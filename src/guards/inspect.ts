import type { CodeChange } from "./change.js";
import { debrisGuard } from "./debris.js";
import type { Finding, Guard } from "./finding.js";
import { bare } from "./globs.js";
import { protectedGuard } from "./protected.js";
import { reachOf, withOtherCommands } from "./reach.js";
import { scopeGuard } from "./scope.js";
import type { Secret } from "./secret-values.js";
import { masked, secretsGuard } from "./secrets.js";
import type { GuardSettings } from "./settings.js";
import { ownTestsGuard, testChanges, testsGuard } from "./tests.js";
import { earlierTestsTrial, proofTrial, type Trial } from "./trials.js";

export interface Inspection {
  findings: Finding[];
  /** Runs of `verify` that may each add a finding. A change that leaves the tests alone needs none. */
  trials: Trial[];
}

/** Runs every guard that is not off. No finding quotes a secret. */
export async function inspect(
  change: CodeChange,
  settings: GuardSettings,
  known: readonly Secret[],
): Promise<Inspection> {
  const isOn = (guard: Guard): boolean => settings.guards[guard] !== "off";
  const folder = bare(settings.folder ?? "");
  const reach = await reachOf(settings.verify, folder, change);
  const tests = await testChanges(change, settings, reach);
  const findings = [
    isOn("secrets") ? await secretsGuard(change, known) : [],
    isOn("debris") ? await debrisGuard(change) : [],
    isOn("protected")
      ? await protectedGuard(change, settings, await withOtherCommands(reach, settings, folder, change))
      : [],
    isOn("tests") ? [...testsGuard(tests), ...(await ownTestsGuard(change, settings, tests))] : [],
    isOn("scope") ? await scopeGuard(change, settings, tests) : [],
  ].flat();
  const planned = [
    isOn("tests") ? await earlierTestsTrial(change, settings, tests) : undefined,
    isOn("proof") ? await proofTrial(change, settings, tests) : undefined,
  ];
  const trials: Trial[] = [];
  for (const trial of planned.filter((trial) => trial !== undefined)) {
    for (const finding of await masked([trial.finding], known)) trials.push({ ...trial, finding });
  }
  return { findings: await masked(findings, known), trials };
}
