import { reasonOf } from "../../epic/rules/guards.js";
import { type Finding, listed } from "../../guards/finding.js";
import type { Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { captureWork } from "./capture.js";
import { inspectionOf, objectionsFor } from "./guards.js";
import { filteredWork } from "./push-work.js";
import { markersLeft } from "./write-code.js";

/** A merge into the epic branch that belongs to no ticket, committed with its markers. */
interface Conflicted {
  sha: string;
  conflicts: string[];
  /** The epic's head, and what is merged into it. */
  sides: { sha: string; name: string }[];
}

/**
 * Takes an agent's resolution, or says why not. No ticket could wait for a person here, so what the guards find outside
 * the conflicts fails the attempt. Inside them some change is needed, so it is told to the epic's reviewer and to people.
 */
export async function takeResolution(
  run: Run,
  stepRun: StepRun,
  worktree: Worktree,
  merge: Conflicted,
  message: string,
): Promise<{ head: string } | { fault: string }> {
  const { id } = run.journal.epic;
  const { sha, conflicts } = merge;
  const captured = await captureWork(run, worktree, id, sha, message);
  const { head } = captured;
  const fault = captured.fault ?? (await markersLeft(run, head, conflicts)) ?? (await filteredWork(run, id, sha, head));
  if (fault) return { fault };

  const { findings, trials } = await inspectionOf(run, null, { base: sha, head });
  const { weakenings, oneSided } = await compareWithSides(run, merge, head);
  const isInside = ({ paths }: Finding): boolean => paths.every((path) => conflicts.includes(path));
  const reasons = (found: Finding[]): string[] => objectionsFor(run, null, found).map(reasonOf);
  const stops = reasons([...findings.filter(isHarm), ...weakenings.filter((found) => !isInside(found))]);
  if (stops.length > 0) return { fault: stops.join("\n") };

  const tests = trials.flatMap(({ finding }) => (finding.guard === "tests" ? finding.paths : []));
  const changedTests = tests.length > 0 ? [`It changes tests or their runner's config: ${listed(tests)}.`] : [];
  const notes = [...oneSided, ...reasons(weakenings), ...changedTests];
  if (notes.length > 0) run.recorder.raise(stepRun, `An agent resolved a conflict. ${notes.join(" ")}`);
  return { head };
}

function isHarm({ guard }: Finding): boolean {
  return guard === "secrets" || guard === "debris";
}

/** A package.json with markers in it has no scripts to follow, so the guards start from each side's version in turn. */
async function compareWithSides(
  run: Run,
  { sha, conflicts, sides }: Conflicted,
  head: string,
): Promise<{ weakenings: Finding[]; oneSided: string[] }> {
  const { history, offering } = run.ports;
  const files = conflicts.filter((path) => path !== ".");
  const weakenings: Finding[] = [];
  const oneSided: string[] = [];
  for (const side of sides) {
    const base = await history.commit(await offering.tree(sha, side.sha, files), [sha], "Take one side");
    const { findings } = await inspectionOf(run, null, { base, head: await history.commit(head, [base], "Resolve") });
    weakenings.push(...findings.filter((found) => !isHarm(found)));
    const changed = await history.changedPaths(base, head);
    const kept = files.filter((path) => !changed.includes(path));
    if (kept.length > 0) oneSided.push(`It keeps only what ${side.name} has in ${listed(kept)}.`);
  }
  return { weakenings, oneSided };
}
