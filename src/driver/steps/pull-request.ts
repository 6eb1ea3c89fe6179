import { formatDuration } from "../../duration.js";
import type { Event } from "../../epic/model/events.js";
import { epicBranch, ticketBranch } from "../../epic/model/names.js";
import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { newFeedback, quoted, whyUnapproved } from "../../epic/rules/feedback.js";
import { checkFailed, type Ending, ended, failed, passed, returned } from "../../epic/rules/outcomes.js";
import type { Check, Forge } from "../../forges/contract.js";
import { blockQuote } from "../../inert.js";
import type { Run, Setting } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";

/** How long checks get to appear. A workflow that is limited to the base branch never runs here. */
export const FIRST_CHECK_MS = 60_000;

function forgeOf(run: Run): Forge {
  return known(run.ports.forge, "a forge");
}

/** Every hosted forge has the setting, and only `none` waives it. */
export function needsApproval({ config }: Setting): boolean {
  return config.forge.kind !== "git" && config.forge.approval !== "none";
}

export async function openPullRequest(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { epic } = run.journal;
  const { ticket } = stepRun;
  const { title, description, source } = ticketOf(epic, ticket).record;
  const request = {
    head: ticketBranch(epic, ticket),
    base: epicBranch(epic),
    title: `${ticket}: ${title}`,
    body: [source, description && blockQuote(description)].filter(Boolean).join("\n\n"),
  };
  const { number, url } = await forgeOf(run).openPullRequest(request);
  await run.recorder.end(stepRun, (ending) => [
    { type: "pull-request-opened", ticket, number, url },
    ...passed(ending),
  ]);
}

/** Waits for the pull request's checks, and reads what people said on it. */
export async function awaitChecks(run: Run, stepRun: TicketStepRun): Promise<void> {
  const checks = await settledChecks(run, stepRun);
  const id = stepRun.ticket;
  const link = ticketOf(run.journal.epic, id).pullRequest;
  const pullRequest = link && (await forgeOf(run).pullRequest(link.number));

  await run.recorder.end(stepRun, (ending: Ending): Event[] => {
    const ticket = ticketOf(ending.epic, id);
    const stop = (why: string, ...more: Event[]): Event[] => [ended(stepRun, "stopped", why), ...more];
    if (!pullRequest) return stop("It has no pull request.", { type: "moved", ticket: id, to: "open-pr" });
    if (pullRequest.state === "merged") return stop("A person merged it.", { type: "ticket-done", ticket: id });
    if (pullRequest.state === "closed") {
      const why = `A person closed ${pullRequest.url}. Unblock the ticket to open another, or cancel it.`;
      return stop(why, { type: "moved", ticket: id, to: "open-pr" }, { type: "blocked", ticket: id, why });
    }
    if (stepRun.signal.aborted) return stop("Asked to stop.");

    const feedback = newFeedback(ticket, pullRequest);
    if (feedback.length > 0) {
      return [
        ...returned(ending, id, quoted(feedback)),
        { type: "feedback-taken", ticket: id, ids: feedback.map((f) => f.id) },
      ];
    }
    const red = checks.filter(({ state }) => state === "failed");
    if (red.length > 0)
      return checkFailed(
        ending,
        id,
        red.map(({ name, output }) => `The check ${name} failed:\n${output}`).join("\n\n"),
      );
    const late = checks.filter(({ state }) => state === "pending").map(({ name }) => name);
    if (late.length > 0)
      return failed(ending, `Still pending after ${formatDuration(run.config.stepTimeoutMs)}: ${late.join(", ")}.`);
    const why = whyUnapproved(ticket, pullRequest, needsApproval(run));
    return why ? stop(why, { type: "review-awaited", ticket: id, why }) : passed(ending);
  });
}

/** The checks on the ticket's head once none is pending, after one rerun of any that failed, or at the time limit. */
async function settledChecks(run: Run, stepRun: TicketStepRun): Promise<Check[]> {
  const { clock } = run.ports;
  const { pollEveryMs, stepTimeoutMs } = run.config;
  const sha = headOf(ticketOf(run.journal.epic, stepRun.ticket));
  const began = clock.monotonic();
  let mayRerun = true;
  for (;;) {
    const checks = await forgeOf(run).checks(sha);
    const waitedMs = clock.monotonic() - began;
    if (waitedMs >= stepTimeoutMs || stepRun.signal.aborted) return checks;
    const early = checks.length === 0 && waitedMs < Math.min(pollEveryMs, FIRST_CHECK_MS);
    if (!early && checks.every(({ state }) => state !== "pending")) {
      if (!mayRerun || checks.every(({ state }) => state === "passed") || !(await forgeOf(run).rerunChecks(sha)))
        return checks;
      mayRerun = false;
    }
    await clock.sleep(Math.min(pollEveryMs, FIRST_CHECK_MS, stepTimeoutMs - waitedMs), stepRun.signal);
  }
}
