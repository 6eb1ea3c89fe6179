import { capitalized, PLAIN, waitName } from "../../plain-names.js";
import { costOf, oneLine } from "../../words.js";
import { short } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, unfinished } from "../model/state.js";
import { stateText } from "../rules/epic-state.js";
import { offersOf } from "../rules/offers.js";
import { select } from "../rules/select.js";
import { stateOf } from "../rules/ticket-state.js";
import { endsOffer } from "../rules/volunteering.js";
import { driveCommand } from "./drive-command.js";
import { section } from "./pull-request-text.js";
import { concerns } from "./read-this-first.js";
import { waitingOn } from "./waits.js";

const LIMIT = 30;
const CONCERN_CHARACTERS = 400;

/** The handoff note. It is for people: a successor reads the journal. */
export function briefOf(
  epic: Epic,
  policy: Policy,
  reason: string,
  leased: ReadonlyMap<string, { agent: string }>,
): string {
  const next = select({ ...epic, greenOn: [""] }, policy, { run: "", host: "", leased });
  const wanted = [...epic.tickets.values()].filter(({ corrective }) => !corrective?.reverts);
  const merged = wanted.filter(({ end }) => end === "merged");
  const open = unfinished(epic);
  const waits = waitingOn(epic, policy, leased).map(
    (wait) => `${wait.ticket ?? epic.id} (${waitName(wait)}): ${oneLine(wait.why)} Run: \`${wait.command}\``,
  );
  const failing = open
    .filter(({ attempts, halt }) => attempts > 0 && !halt)
    .map(
      ({ id, attempts, lastFailure }) =>
        `${id} has used ${attempts} of ${policy.retryCeiling} attempts. ${oneLine(lastFailure)}`,
    );
  const stands = `${epic.id} is ${stateText(epic)}`;
  const why = reason === `${stands}.` ? "" : ` ${reason}`;
  return [
    `${stands}, with ${merged.length} of ${wanted.length} tickets merged, after ${costOf(epic.usage)}.${why}`,
    ...section(
      "Next",
      next
        ? [
            `${capitalized(PLAIN.step[next.step])} for ${next.ticket ?? epic.id}, the most urgent step that can start. Run: \`${driveCommand(epic, policy)}\``,
          ]
        : [],
    ),
    ...section("Concerns", [...waits, ...failing], LIMIT),
    ...section(
      "Agents' concerns",
      concerns(epic, [...open, ...merged]).map((text) => oneLine(text, CONCERN_CHARACTERS)),
      LIMIT,
    ),
    ...section("Open pull requests", openPullRequests(epic), LIMIT),
    ...section(
      "Open tickets",
      open.map(
        (ticket) =>
          `${ticket.id}: ${PLAIN.ticketState[stateOf(ticket, policy)]}${ticket.head ? ` at ${short(ticket.head)}` : ""}`,
      ),
      LIMIT,
    ),
    ...section(
      "Done: do not redo",
      merged.map(({ id, mergeSha }) => `${id}${mergeSha ? `, merged as ${short(mergeSha)}` : ""}`),
      LIMIT,
    ),
  ].join("\n\n");
}

/** As far as the journal knows. That of a fork stays open while its commit is only put off. */
function openPullRequests(epic: Epic): string[] {
  if (epic.merged) return [];
  const own = [epic, ...unfinished(epic)].flatMap(({ id, pullRequest }) =>
    pullRequest ? `${id}: ${pullRequest.url}` : [],
  );
  const fromForks = offersOf(epic).flatMap(({ ticket, offer: { owner, pullRequest, refusal } }) =>
    pullRequest && !ticket.end && !endsOffer(refusal)
      ? `${ticket.id}, from the fork of ${owner}: ${pullRequest.url}`
      : [],
  );
  return [...own, ...new Set(fromForks)];
}
