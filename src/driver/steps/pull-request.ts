import { formatDuration } from "../../duration.js";
import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch, ticketBranch } from "../../epic/model/names.js";
import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { newFeedback, quoted, whyUnapproved } from "../../epic/rules/feedback.js";
import { failuresOf, firstCheckMs, namesOf, remarkOnChecks, requiredCheckMs } from "../../epic/rules/hosted-checks.js";
import { checkFailed, type Ending, ended, failed, passed, returned } from "../../epic/rules/outcomes.js";
import type { Check, Forge } from "../../forges/contract.js";
import { blockQuote } from "../../inert.js";
import type { Run, Setting } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";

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
  const { checks, absent } = await settledChecks(run, stepRun);
  const id = stepRun.ticket;
  const remark = remarkOnChecks(checks, absent, baseBranch(run.journal.epic), epicBranch(run.journal.epic));
  if (absent.length > 0) run.ports.report({ type: "note", text: `${id}: ${remark}` });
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
    const failures = failuresOf(checks);
    if (failures) return checkFailed(ending, id, failures);
    const late = namesOf(checks, "pending");
    if (late.length > 0)
      return failed(ending, `Still pending after ${formatDuration(run.config.stepTimeoutMs)}: ${late.join(", ")}.`);
    const why = whyUnapproved(ticket, pullRequest, needsApproval(run));
    return why ? stop(why, { type: "review-awaited", ticket: id, why }) : passed(ending, remark);
  });
}

/**
 * The checks on the ticket's head once none is pending or can still be expected, after one rerun of any that failed, or
 * at the time limit. `absent` are those of the base branch that never appeared.
 */
async function settledChecks(run: Run, stepRun: TicketStepRun): Promise<{ checks: Check[]; absent: string[] }> {
  const { clock } = run.ports;
  const { pollEveryMs, stepTimeoutMs } = run.config;
  const forge = forgeOf(run);
  const sha = headOf(ticketOf(run.journal.epic, stepRun.ticket));
  const began = clock.monotonic();
  let mayRerun = true;
  for (;;) {
    const waitedMs = clock.monotonic() - began;
    const checks = await forge.checks(sha);
    if (waitedMs >= stepTimeoutMs || stepRun.signal.aborted) return { checks, absent: [] };
    const isOver = namesOf(checks, "pending").length === 0;
    if (isOver && failuresOf(checks)) {
      if (!mayRerun || !(await forge.rerunChecks(sha))) return { checks, absent: [] };
      mayRerun = false;
    } else if (isOver && waitedMs >= firstCheckMs(pollEveryMs)) {
      const absent = (await forge.missingChecks?.(baseBranch(run.journal.epic), namesOf(checks))) ?? [];
      if (absent.length === 0) return { checks, absent: checks.length > 0 ? [] : await checksOfBase(run) };
      if (waitedMs >= requiredCheckMs(pollEveryMs)) return { checks, absent };
    }
    await clock.sleep(Math.min(firstCheckMs(pollEveryMs), stepTimeoutMs - waitedMs), stepRun.signal);
  }
}

async function checksOfBase(run: Run): Promise<string[]> {
  const tip = (await run.journal.refresh()).get(baseBranch(run.journal.epic));
  return tip ? namesOf(await forgeOf(run).checks(tip)) : [];
}
