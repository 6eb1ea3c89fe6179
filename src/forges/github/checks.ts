import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { GitHubClient } from "../../hosting/github-client.js";
import { drain } from "../../hosting/graphql.js";
import { unlessOutage } from "../../hosting/retry.js";
import type { Check } from "../contract.js";
import { type CheckRun, type CheckSuite, type CommitStatus, checks, requiredChecks } from "./operations.js";

const OUTPUT_CHARS = 16_000;
const PASSING = ["SUCCESS", "NEUTRAL", "SKIPPED"];
/** A failed run stays on show until its rerun is queued, and an app may never queue one. */
const RERUN_GRACE_MS = 120_000;

export class GitHubChecks {
  private readonly rerunAt = new Map<string, number>();

  constructor(private readonly client: GitHubClient) {}

  async of(sha: string): Promise<Check[]> {
    const { runs, statuses, suites } = await this.read(sha);
    const found = statuses.map(checkOfStatus);
    for (const run of runs) {
      const state = this.awaitsRerun(run) ? "pending" : stateOf(run);
      found.push({ name: run.name, state, output: state === "failed" ? await this.output(run) : "" });
    }
    return [...found, ...workflowsBetweenJobs(runs), ...workflowsWithNoJob(suites)];
  }

  /** An older server has no rulesets, and refuses the question. */
  async missing(branch: string, present: string[]): Promise<string[]> {
    const required = await this.client.ask(requiredChecks, { ref: `refs/heads/${branch}` }).catch(unlessOutage([]));
    return [...new Set(required)].filter((name) => !present.includes(name));
  }

  /** A commit status cannot be run again through GitHub. */
  async rerun(sha: string): Promise<boolean> {
    const failed = (await this.read(sha)).runs.filter((run) => stateOf(run) === "failed");
    const accepted = new Map<string, boolean>();
    for (const run of failed) {
      const workflow = run.checkSuite.workflowRun;
      const [route, id] = workflow
        ? ["POST /repos/{owner}/{repo}/actions/runs/{id}/rerun-failed-jobs", workflow.databaseId]
        : ["POST /repos/{owner}/{repo}/check-runs/{id}/rerequest", run.databaseId];
      const request = `${route} ${id}`;
      if (!accepted.has(request)) {
        accepted.set(request, await this.client.rest(route, { id }, z.unknown()).then(() => true, unlessOutage(false)));
      }
      if (accepted.get(request)) this.rerunAt.set(attemptOf(run), this.client.clock.now());
    }
    return [...accepted.values()].includes(true);
  }

  private awaitsRerun(run: CheckRun): boolean {
    return this.client.clock.now() < (this.rerunAt.get(attemptOf(run)) ?? -Infinity) + RERUN_GRACE_MS;
  }

  private async read(sha: string): Promise<{ runs: CheckRun[]; statuses: CommitStatus[]; suites: CheckSuite[] }> {
    const first = await this.client.ask(checks, { sha, after: null });
    const contexts = await drain((after) => this.client.ask(checks, { sha, after }), first);
    const runs = contexts.filter((each) => each.__typename === "CheckRun").sort((a, b) => a.databaseId - b.databaseId);
    return {
      // Earlier runs of a check are listed too, and only the latest counts.
      runs: [...new Map(runs.map((run) => [identityOf(run), run])).values()],
      statuses: contexts.filter((each) => each.__typename === "StatusContext"),
      suites: first.suites,
    };
  }

  /** An Actions job reports nothing in its check run: the failure is in its log, which has the same id. */
  private async output(run: CheckRun): Promise<string> {
    const log = run.checkSuite.workflowRun
      ? await this.client
          .rest("GET /repos/{owner}/{repo}/actions/jobs/{id}/logs", { id: run.databaseId }, z.string())
          .then(failingPart, unlessOutage(""))
      : "";
    const report = [run.title, run.summary, run.text, log].filter(Boolean).join("\n");
    return report.slice(-OUTPUT_CHARS) || `It ended as ${run.conclusion}.`;
  }
}

function stateOf({ conclusion }: CheckRun): Check["state"] {
  if (conclusion === null) return "pending";
  return PASSING.includes(conclusion) ? "passed" : "failed";
}

/** A job that `needs` another has no check run until that one ends, so every run can be over before its workflow is. */
function workflowsBetweenJobs(runs: CheckRun[]): Check[] {
  const unfinished = new Map<number, string>();
  for (const { status, workflowRun } of runs.map((run) => run.checkSuite)) {
    if (workflowRun && status !== "COMPLETED") unfinished.set(workflowRun.databaseId, workflowRun.workflow.name);
  }
  const busy = runs.filter((run) => stateOf(run) === "pending").map((run) => run.checkSuite.workflowRun?.databaseId);
  return [...unfinished]
    .filter(([id]) => !busy.includes(id))
    .map(([, name]) => ({ name, state: "pending", output: "" }));
}

/** A workflow has no check run while it is queued or waits for approval, and none ever if it could not start. */
function workflowsWithNoJob(suites: CheckSuite[]): Check[] {
  const runs = suites.flatMap(({ workflowRun, ...suite }) => (workflowRun ? { ...suite, ...workflowRun } : []));
  const latest = new Map(
    runs.sort((a, b) => a.databaseId - b.databaseId).map((run) => [`${run.workflow.id} ${run.event}`, run]),
  );
  return [...latest.values()].flatMap(({ conclusion, checkRuns, workflow: { name } }): Check[] => {
    if (checkRuns?.totalCount || PASSING.includes(conclusion ?? "")) return [];
    if (conclusion === null) return [{ name, state: "pending", output: "" }];
    if (conclusion === "ACTION_REQUIRED")
      return [{ name: `${name} (waits for approval)`, state: "pending", output: "" }];
    return [{ name, state: "failed", output: `The workflow never started a job. It ended as ${conclusion}.` }];
  });
}

function checkOfStatus({ context: name, state, description, targetUrl }: CommitStatus): Check {
  if (state === "SUCCESS") return { name, state: "passed", output: "" };
  if (state === "PENDING" || state === "EXPECTED") return { name, state: "pending", output: "" };
  return { name, state: "failed", output: [description, targetUrl].filter(Boolean).join("\n") };
}

function identityOf({ name, checkSuite: { app, workflowRun } }: CheckRun): string {
  return JSON.stringify([app?.slug, workflowRun?.workflow.id, workflowRun?.event, name]);
}

function attemptOf(run: CheckRun): string {
  return `${run.databaseId} ${run.completedAt}`;
}

/** The log up to its last error, without the clean-up steps that follow it, the times and the colours. */
function failingPart(log: string): string {
  const error = log.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : log.indexOf("\n", error);
  const tail = (end < 0 ? log : log.slice(0, end)).slice(-4 * OUTPUT_CHARS);
  return stripVTControlCharacters(tail).replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
}
