import { PLAIN, waitName } from "../../plain-names.js";
import { listed, oneLine } from "../../words.js";
import type { Policy } from "../model/policy.js";
import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { leadingOffer } from "../rules/offers.js";
import { deliveries } from "../rules/select.js";
import { isOurShare } from "../rules/step-owner.js";
import { isMaturing, isUnblocked, nextStep } from "../rules/ticket-state.js";
import { needsWorker } from "../rules/volunteering.js";
import { driveCommand } from "./drive-command.js";
import { type Wait, waitingOn } from "./waits.js";

const MOST_REASONS = 6;
/** These hold up the whole epic, though they may name a ticket. */
const OF_THE_EPIC: Wait["kind"][] = ["capacity", "ruling"];

/** What a run that waits knows beyond the journal. */
interface Outlook {
  hasDriver: boolean;
  /** Why this run cannot have a ticket that the journal shows as free, such as "leased by ada". */
  barred?: ReadonlyMap<string, string>;
}

/** Why a remote worker or a volunteer has nothing to build, and whose move it is. */
export function whyNoTicket(epic: Epic, policy: Policy, outlook: Outlook): string {
  const waits = waitingOn(epic, policy);
  const why = whyStalled(epic, waits) ?? whyNoneIsFree(epic, policy, waits, outlook);
  return ["Waiting for a ticket.", why, ...noDriver(epic, policy, outlook)].join(" ");
}

/** What a commit that is on offer waits for. */
export function whyNoAnswer(epic: Epic, policy: Policy, ticket: Ticket, sha: string, outlook: Outlook): string {
  const waits = waitingOn(epic, policy);
  const own = waits.find((wait) => wait.ticket === ticket.id);
  const why = whyStalled(epic, waits) ?? (own ? `It ${waitText(own)}.` : stageOf(ticket, sha));
  return [why, ...noDriver(epic, policy, outlook)].join(" ");
}

/** What a driver that leaves the code to others waits for. Undefined if there is nothing for them to start. */
export function whyNoWork(epic: Epic, policy: Policy): string | undefined {
  const free = deliveries(epic, policy).flatMap(({ ticket }) => ticket ?? []);
  if (free.length === 0) return undefined;
  const stuck = unfinished(epic).flatMap((ticket) => (needsWorker(epic, ticket, policy) ? ticket.id : []));
  const remedy = stuck.length > 0 ? ` No volunteer takes ${listed(stuck)}: that needs \`drover work\`.` : "";
  return `Waiting for remote workers or volunteers to build ${listed(free)}.${remedy}`;
}

export function noDriver(epic: Epic, policy: Policy, { hasDriver }: Outlook): string[] {
  if (hasDriver) return [];
  const isWatching = epic.owner?.exit === "parked" && epic.owner.flags?.watch;
  const unless = isWatching ? "Unless the last one is still watching, a" : "A";
  // With no drive on record, its flags are for the maintainer to choose.
  if (!epic.owner) return [`No driver has started on ${epic.id} yet: a maintainer has to drive it.`];
  return [`No driver is at work on ${epic.id}. ${unless} maintainer has to run: ${driveCommand(epic, policy)}`];
}

function whyStalled(epic: Epic, waits: Wait[]): string | undefined {
  const wait = waits.find(({ ticket, kind }) => ticket === undefined || OF_THE_EPIC.includes(kind));
  return wait && `${epic.id} ${waitText(wait)}.`;
}

function waitText({ why, ...wait }: Wait): string {
  const whom = wait.kind === "capacity" ? "the driver's model" : "a maintainer";
  return `waits for ${whom} (${waitName(wait)}): ${oneLine(why, 120).replace(/[.?!]$/, "")}`;
}

function stageOf(ticket: Ticket, sha: string): string {
  const offer = ticket.offers.find((one) => one.sha === sha && !one.refusal);
  const leading = leadingOffer(ticket);
  if (!offer?.stage) return "The driver has yet to admit it.";
  if (leading && leading !== offer) return `It is admitted, behind the work of ${leading.owner}.`;
  return `It is admitted, and has come to the ${PLAIN.step[offer.stage]}.`;
}

function whyNoneIsFree(epic: Epic, policy: Policy, waits: Wait[], { barred }: Outlook): string {
  if (epic.head === null) return "The driver has yet to make the epic branch.";
  if (epic.unproved.length > 0) return "The driver has yet to verify commits that a person pushed.";
  const byReason = new Map<string, string[]>();
  for (const ticket of unfinished(epic)) {
    const wait = waits.find((one) => one.ticket === ticket.id);
    const reason = wait ? waitText(wait) : (whyBusy(epic, policy, ticket) ?? barred?.get(ticket.id) ?? whyLeft(ticket));
    byReason.set(reason, [...(byReason.get(reason) ?? []), ticket.id]);
  }
  if (byReason.size === 0) return "Every ticket is done, and the driver has yet to finish the epic.";
  const sentences = [...byReason].map(([reason, ids]) => `${listed(ids)}: ${reason}.`);
  const more = sentences.length > MOST_REASONS ? [`\`drover status\` has the rest.`] : [];
  return [...sentences.slice(0, MOST_REASONS), ...more].join(" ");
}

function whyBusy(epic: Epic, policy: Policy, ticket: Ticket): string | undefined {
  if (!isUnblocked(epic, ticket, policy)) return "after other tickets";
  if (isMaturing(ticket, policy)) return "the driver has yet to plan it";
  if (leadingOffer(ticket)) return "a fork's work is on offer";
  if (!isOurShare({ ...policy, share: "delivery" }, nextStep(ticket, policy))) return "built, and now with the driver";
  return ticket.running ? "another run is on it" : undefined;
}

function whyLeft({ inLane }: Ticket): string {
  return inLane ? "begun by another run" : "held back by a coherence review, or by other work on its files";
}
