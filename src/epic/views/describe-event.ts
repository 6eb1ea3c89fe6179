import { stripVTControlCharacters } from "node:util";
import { PLAIN, verdictText } from "../../plain-names.js";
import { oneLine } from "../../words.js";
import type { Event, EventOf } from "../model/events.js";
import { short } from "../model/names.js";
import { baseMoveText, onBaseText } from "./proofs.js";

/** Events that are left out only repeat what a neighbour in their entry says. */
const LINES: { [T in Event["type"]]?: (event: EventOf<T>) => string | false } = {
  "signed-off": ({ base }) => `signed off, against ${base}`,
  "epic-recorded": () => "intent recorded",
  "ticket-recorded": ({ record }) => `recorded: ${record.title}`,
  paused: () => "paused",
  resumed: () => "resumed",
  held: ({ builtOn }) => (builtOn ? `put on hold: it builds on ${builtOn}` : "put on hold"),
  told: ({ note, now }) => `a note${now ? ", to take up now" : ""}: ${note}`,
  taken: () => "taken by a person",
  "handed-back": ({ finished }) => (finished ? "handed back, to be verified" : "handed back, for agents to go on with"),
  reverted: ({ sha }) => `reverted, as of ${short(sha)}`,
  closed: () => "closed by a person",
  freed: () => "hold lifted",
  cancelled: ({ done }) => (done ? "done: its work was already there" : "cancelled"),
  reopened: () => "reopened",
  unblocked: ({ note, allowed }) =>
    allowed ? "what the guards stopped is allowed" : note ? `unblocked: ${note}` : "unblocked",
  ruled: ({ sha, ruling }) => `ruling on ${short(sha)}: ${ruling}`,
  "run-started": ({ run, host, tookOverFrom }) =>
    `run ${run} started on ${host}${tookOverFrom ? `, taking over from ${tookOverFrom}` : ""}`,
  "lease-separated": () => "it has a lease of its own from here on",
  "run-ended": ({ exit, reason }) => `run ended (${PLAIN.exit[exit]}): ${reason}`,
  escalated: ({ baseMove, onBase }) =>
    onBase ? onBaseText(onBase, "the base branch") : !!baseMove && baseMoveText(baseMove),
  "environment-failed": ({ error }) => `stopped, the environment needs repair: ${error}`,
  "capacity-parked": ({ tier, why }) => `stopped, the ${tier} model is unavailable: ${why}`,
  "capacity-restored": () => "the wait for the model is over",
  "agent-limited": ({ agent, step, retryAt, why }) =>
    `${agent.name} is ${step ? "" : "still "}unavailable${retryAt ? ` until ${retryAt}` : ""}: ${why}`,
  "agent-restored": ({ agent }) => `${agent.name} answers again`,
  "step-started": ({ step }) => `${PLAIN.step[step]} started`,
  "step-ended": ({ step, check, skipped, outcome, agent, text }) =>
    skipped && !check
      ? `no further ${PLAIN.step[step]} applies`
      : `${PLAIN.step[step]} ${check ? `${check.name} ` : ""}${PLAIN.outcome[outcome]}${agent ? ` [${agent}]` : ""}${text ? `: ${text}` : ""}`,
  "tier-lowered": ({ step }) => `${PLAIN.step[step]} moves to the capable tier`,
  asked: ({ questions }) => `asks: ${questions.join("\n")}`,
  blocked: ({ why, guard }) => `${PLAIN.wait[guard ? "guard" : "blocked"]}: ${why}`,
  verified: ({ flake, sha, offering }) =>
    flake ? `flake: verify failed once on ${short(sha)}` : !!offering && `offering ${short(sha)} as ${offering.branch}`,
  "pull-request-opened": ({ url }) => `pull request ${url}`,
  "sent-back": ({ reason, demoted, specEdited }) =>
    `sent back${demoted ? " by its agent" : ""} for a new ${specEdited ? "plan" : "spec"}: ${reason}`,
  committed: ({ by, head }) => by === "person" && `a person's push is taken in, at ${short(head)}`,
  "review-awaited": ({ why }) => why,
  "fork-admitted": ({ owner, sha }) => `${short(sha)} from the fork of ${owner} is admitted`,
  "fork-refused": ({ owner, sha, reason, why, final }) =>
    `${short(sha)} from the fork of ${owner} is ${final ? "refused" : "put off"} (${reason}): ${why}`,
  "fork-awaited": ({ why }) => why,
  "fork-merged": ({ owner }) => `built by the fork of ${owner}`,
  "branch-set": ({ sha }) => `the epic branch is at ${short(sha)}`,
  "branch-restored": ({ branch, takenIn }) =>
    takenIn ? `a person's push to ${branch} is taken in, at ${short(takenIn.sha)}` : `${branch} is put back`,
  merged: ({ sha, found }) => (found ? `${short(sha)} was found on the epic branch` : `merged as ${short(sha)}`),
  "ticket-done": () => "finished by a person",
  "merge-lost": ({ sha }) => `${short(sha)} is no longer on the epic branch`,
  "base-conflicted": ({ red }) =>
    red ? "active again, to be mended with the base merged in" : "conflicts with the base branch",
  "epic-merged": () => "merged by a person",
  "mode-set": ({ mode, why }) => `mode is "${PLAIN.mode[mode]}": ${why}`,
  verdict: (event) => `verdict on ${short(event.sha)}: ${verdictText(event)}`,
  decided: ({ id, text }) => `decision ${id}: ${text}`,
  baselined: ({ ids }) => `decisions approved: ${ids.join(", ")}`,
  withdrawn: ({ ids }) => `decisions withdrawn: ${ids.join(", ")}`,
  "corrective-created": ({ title }) => `corrective ticket created: ${title}`,
};

/** The event as one line for a person, if it needs one. */
export function describe(event: Event): string | undefined {
  const lines = describeInFull(event);
  return lines.length > 0 ? oneLine(lines.join(" ")) : undefined;
}

/** The event with nothing cut, and with nothing in it that a terminal would obey. */
export function describeInFull(event: Event): string[] {
  const text = (LINES[event.type] as ((event: Event) => string | false) | undefined)?.(event);
  if (!text) return [];
  return stripVTControlCharacters([text, ...detailsOf(event)].join("\n"))
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/[^\P{Cc}\t]/gu, " ").trimEnd())
    .filter(Boolean);
}

function detailsOf(event: Event): string[] {
  if (event.type === "verdict") return event.findings;
  if (event.type === "corrective-created") return [event.description];
  if (event.type !== "step-ended") return [];
  const { concerns = [], ignored = [], skipped = [], alreadyDone } = event;
  return [
    ...(skipped.length > 0 ? [`(Skipped for their paths: ${skipped.map(({ name }) => name).join(", ")})`] : []),
    ...(alreadyDone ? ["It changed nothing, and says that the work is already there."] : []),
    ...concerns.map((concern) => `Concern: ${concern}`),
    ...(ignored.length > 0 ? [`An ignore rule keeps these out of git: ${ignored.join(", ")}`] : []),
  ];
}

export function ticketIn(event: Event): string | null {
  return "ticket" in event ? event.ticket : null;
}
