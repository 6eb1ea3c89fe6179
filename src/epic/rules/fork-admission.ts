import type { Config } from "../../config/config.js";
import { type AdmissionRules, admit, type Diff } from "../../leases/forks/admission.js";
import { standingOf } from "../../leases/rules/policy.js";
import { sameOwner } from "../../leases/rules/roster.js";
import type { Event } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Source } from "../model/state.js";
import { type Epic, ticketOf } from "../model/state.js";
import { failuresOf, isSameSource, isUndecided, lapsed, offersOf, refused, whyClosed } from "./offers.js";
import { takesOffers } from "./select.js";

/** Files that steer git, CI or a reviewing agent, all of which act with more rights than the fork has. */
const STEERING = [
  ...[".gitattributes", ".gitmodules", ".lfsconfig", ".mcp.json", "AGENTS*.md", "CLAUDE*.md"],
  ...["GEMINI*.md", "QWEN*.md", "opencode.json", "opencode.jsonc"],
  ...[".github", ".claude", ".codex", ".gemini", ".qwen", ".opencode", ".agents"].flatMap((folder) => [
    folder,
    `${folder}/**`,
  ]),
];
/** Refusals that are about the commit itself. */
const FINAL = ["path", "empty-diff", "partial-diff"];

export interface Submission extends Source {
  ticket: string;
}

/** What a submission changes, or why it was not fetched. */
export type Contents = Diff | { tooLarge: string };

interface Admission extends AdmissionRules {
  /** Why no sandbox can start, if none can. */
  unconfined: string | undefined;
  now: number;
}

/** `forks.allowedPaths`, less what the fork's work is judged by. */
export function allowedPaths({ forks, artifacts, prompts, tracker }: Config): string[] {
  const folders = [artifacts, prompts, ...(tracker.kind === "files" ? [tracker.dir] : [])];
  return [...forks.allowedPaths, ...folders.map((folder) => `!${folder}/`), ...STEERING.map((name) => `!**/${name}`)];
}

/** Whether the journal has yet to admit it, or to refuse it for good. */
export function isUnjudged(epic: Epic, submission: Submission): boolean {
  const offer = ticketOf(epic, submission.ticket).offers.find((other) => isSameSource(other, submission));
  return !offer || offer.refusal?.final === false;
}

/** What to record of a submission. A refusal that still stands is not recorded again. */
export function judge(
  epic: Epic,
  policy: Policy,
  admission: Admission,
  submission: Submission,
  diff: Contents,
): Event[] {
  if (!isUnjudged(epic, submission)) return [];
  const { ticket, owner, sha, pullRequest } = submission;
  const refusal = refusalFor(epic, policy, admission, submission, diff);
  if (!refusal) return [{ type: "fork-admitted", ticket, owner, sha, pullRequest }];
  const earlier = ticketOf(epic, ticket).offers.find((other) => isSameSource(other, submission));
  return earlier?.refusal?.reason === refusal.reason ? [] : [refused(ticket, submission, refusal)];
}

function refusalFor(
  epic: Epic,
  policy: Policy,
  admission: Admission,
  { ticket: id, owner, sha }: Submission,
  diff: Contents,
): Parameters<typeof refused>[2] | undefined {
  const ticket = ticketOf(epic, id);
  const closed = whyClosed(ticket);
  if (closed) return closed;
  const offers = offersOf(epic).map(({ offer }) => offer);
  const twins = offers.filter((offer) => offer.sha === sha);
  if (twins.some(({ starts, refusal }) => starts > 0 && refusal?.final))
    return { reason: "tried", why: "This commit was tried before. Push a new one." };
  if (twins.some(isUndecided)) return { reason: "duplicate", why: "This commit is already on offer.", final: false };

  if ("tooLarge" in diff) return { reason: "size", why: diff.tooLarge, final: false };

  const openAhead = offers.filter((offer) => isUndecided(offer) && sameOwner(offer.owner, owner)).length;
  const verdict = admit(admission, { owner, diff, openAhead, failedAt: failuresOf(epic, owner) }, admission.now);
  if (verdict.outcome === "denied")
    return { reason: verdict.reason, why: verdict.detail ?? "", final: FINAL.includes(verdict.reason) };
  if (admission.unconfined) return { reason: "sandbox", why: admission.unconfined, final: false };
  if (takesOffers(epic, ticket, policy)) return undefined;
  return { reason: "not-ready", why: `${id} is not ready to be built.`, final: false };
}

/**
 * An admitted offer ends when its owner is barred, its branch moves on, or its pull request is closed. A fork that is
 * out of reach withdraws nothing.
 */
export function lapsedOffers(epic: Epic, roster: AdmissionRules["policy"], listed: Submission[]): Event[] {
  return offersOf(epic).flatMap(({ ticket, offer }) => {
    if (!isUndecided(offer)) return [];
    const standing = standingOf(roster, { owner: offer.owner });
    if (standing && "outcome" in standing)
      return lapsed(ticket, offer, { reason: standing.reason, why: standing.detail ?? "", final: false });
    if (listed.some((one) => isSameSource(one, offer))) return [];
    const replaced = listed.some((one) => one.ticket === ticket.id && one.owner === offer.owner);
    if (!replaced && !offer.pullRequest) return [];
    const why = replaced ? "A newer commit took its place." : "Its pull request was closed.";
    return lapsed(ticket, offer, { reason: "withdrawn", why, final: offer.starts > 0 });
  });
}
