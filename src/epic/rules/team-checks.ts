import { coveredBy } from "../../guards/globs.js";
import type { EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Checked } from "../model/state.js";

type Check = Policy["checks"][number];

/**
 * The team's checks that the work has yet to pass, in their order. As with `verify`, a command must pass on the driver's
 * own machine. As with a review, a remote worker's agent is believed.
 */
export function dueChecks({ checked }: { checked: Checked[] }, { checks, share }: Policy): Check[] {
  return checks.filter(
    ({ digest, run }) => !checked.some((one) => one.digest === digest && !(one.remote && run && share !== "delivery")),
  );
}

interface CheckTurn {
  /** The check to run now, if any of those that are due applies. */
  check: Check | undefined;
  /** What the step's end says of that. */
  record: Pick<EventOf<"step-ended">, "check" | "skipped">;
}

/** A step runs one check, so that each result is on record before the next check starts. */
export function nextCheck(due: Check[], changedPaths: string[]): CheckTurn {
  const applying = due.filter(({ when }) => !when || changedPaths.some(coveredBy(when, { anyCase: true })));
  const skipped = due.filter((one) => !applying.includes(one)).map(({ name, digest }) => ({ name, digest }));
  const [check] = applying;
  return {
    check,
    record: {
      ...(check && { check: { name: check.name, digest: check.digest } }),
      ...(skipped.length > 0 && { skipped }),
    },
  };
}

/** Whoever fixes a finding must know which check will look again. */
export function findingsOfCheck(name: string, findings: string[]): string[] {
  return findings.map((finding) => `The check ${name}: ${finding}`);
}

/** `command` is the one that failed: the check's own, or the `setup` before it. */
export function failureOfCheck(name: string, { command, output }: { command: string; output: string }): string {
  return `${command === "setup" ? `setup failed before the check ${name}` : `The check ${name} failed`}:\n${output}`;
}
