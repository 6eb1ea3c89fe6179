import { formatDuration } from "../../duration.js";
import type { Event } from "../../epic/model/events.js";
import type { Offer } from "../../epic/model/state.js";
import { type Epic, ticketOf, unfinished } from "../../epic/model/state.js";
import { quoted } from "../../epic/rules/feedback.js";
import { failuresOf, firstCheckMs, namesOf } from "../../epic/rules/hosted-checks.js";
import { leadingOffer, refused } from "../../epic/rules/offers.js";
import type { Check, PullRequest } from "../../forges/contract.js";
import type { Setting } from "../run/run.js";
import { needsApproval } from "../steps/pull-request.js";

/** What the checks and people's reviews say of each offer that waits for them. The wait holds no lane. */
export async function hostedNews(setting: Setting, epic: Epic): Promise<((epic: Epic) => Event[])[]> {
  const { forge } = setting.ports;
  const news = [];
  for (const ticket of unfinished(epic)) {
    const offer = leadingOffer(ticket);
    if (!forge || offer?.stage !== "checks" || !offer.pullRequest) continue;
    const [pullRequest, checks] = await Promise.all([
      forge.pullRequest(offer.pullRequest.number),
      forge.checks(offer.sha),
    ]);
    news.push((now: Epic): Event[] =>
      leadingOffer(ticketOf(now, ticket.id)) === offer && offer.stage === "checks"
        ? verdictOf(setting, ticket.id, offer, pullRequest, checks)
        : [],
    );
  }
  return news;
}

/** Whether people with write access object to the offer, or have yet to approve it. */
export function objection(
  setting: Setting,
  offer: Offer,
  pullRequest: PullRequest,
): "feedback" | "unapproved" | undefined {
  if (pullRequest.feedback.some(({ trusted }) => trusted)) return "feedback";
  const approved = pullRequest.approvals.some(({ trusted, sha }) => trusted && sha === offer.sha);
  return needsApproval(setting) && !approved ? "unapproved" : undefined;
}

function verdictOf(setting: Setting, ticket: string, offer: Offer, pullRequest: PullRequest, checks: Check[]): Event[] {
  const { ports, config } = setting;
  const refuse = (reason: string, why: string): Event[] => [refused(ticket, offer, { reason, why })];
  const objected = objection(setting, offer, pullRequest);
  if (objected === "feedback")
    return refuse("review", quoted(pullRequest.feedback.filter(({ trusted }) => trusted)).join("\n\n"));
  if (failuresOf(checks)) return refuse("checks", failuresOf(checks));

  const waitedMs = ports.clock.now() - Date.parse(offer.at);
  const late = namesOf(checks, "pending");
  if (late.length > 0 && waitedMs >= config.stepTimeoutMs)
    return refuse("late", `Still pending after ${formatDuration(config.stepTimeoutMs)}: ${late.join(", ")}.`);
  if (late.length > 0 || waitedMs < firstCheckMs(config.pollEveryMs)) return [];
  if (!objected) return [{ type: "fork-moved", ticket, to: "fork-merge" }];
  return offer.awaits ? [] : [{ type: "fork-awaited", ticket, why: `It needs an approval: ${pullRequest.url}` }];
}
