import type { Config } from "../config/config.js";
import type { Worktree } from "../driver/ports.js";
import type { OneOffWorkers } from "../project/one-off-worker.js";
import type { ShellOutcome } from "../workers/contract.js";
import { checkSandbox as startSandbox } from "../workers/sandbox.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

const OUTPUT_LINES = 12;

/** The base branch, in a fresh worktree. */
export interface Site {
  oneOff: OneOffWorkers;
  worktree: Worktree;
  base: string;
  sha: string;
}

export async function checkSandbox({ sandbox }: Config): Promise<Finding> {
  if (!sandbox) return unchecked("None is set, so agents, setup and verify run with your rights.");
  const started = await startSandbox(sandbox);
  if (started.ok) return passed("It starts. What it confines was not tried.");
  return failed(started.reason, 'Make it start on this machine, or remove "sandbox" from drover.yaml.');
}

export async function checkSetup({ setup }: Config, site: Site): Promise<Finding> {
  if (!setup) return passed("None is set.");
  const outcome = await site.oneOff.shell(site.worktree, "setup", setup);
  // As in a drive, what setup did to tracked files does not help verify.
  if (outcome.kind === "passed") await site.worktree.adoptSetup(site.sha);
  else await site.worktree.reset(site.sha);
  return findingOf(outcome, "setup", site);
}

export async function checkVerify({ verify }: Config, site: Site): Promise<Finding> {
  const run = (): Promise<ShellOutcome> => site.oneOff.shell(site.worktree, "verify", verify);
  const first = await run();
  if (first.kind !== "failed") return findingOf(first, "verify", site);
  await site.worktree.reset(site.sha);
  const second = await run();
  if (second.kind !== "passed") return findingOf(second, "verify", site);
  return warning(
    `It failed on ${site.base}, and then passed:\n${endOf(first.output)}`,
    "Mend the flaky test. Drover runs a failed verify once more, and two failures cost a ticket an attempt.",
  );
}

function findingOf(outcome: ShellOutcome, name: string, { base, oneOff }: Site): Finding {
  if (outcome.kind === "passed") return passed(`It passes in a fresh worktree of ${base}.`);
  if (outcome.kind === "stopped") return unchecked("It was stopped.");
  if (outcome.kind === "environment") return failed(outcome.error, "Put that right on this machine.");
  return failed(
    `It fails in a fresh worktree of ${base}:\n${endOf(outcome.output)}`,
    `Push a fix to ${base}, ${name === "verify" ? "give the ticket that mends it the label fixes-base, " : ""}or correct "${name}" in drover.yaml. A worktree has only what is committed, what "setup" makes and what "copy" lists. All output is in ${oneOff.logs}`,
  );
}

function endOf(output: string): string {
  return output.split("\n").slice(-OUTPUT_LINES).join("\n");
}
