import { fairShare } from "../../fair-share.js";
import { verdictText } from "../../plain-names.js";
import { costOf, oneLine } from "../../words.js";
import { baseBranch, short } from "../model/names.js";
import type { Epic, Ticket } from "../model/state.js";
import { canonOf } from "../rules/canon.js";
import { closedAs } from "../rules/tracker-diff.js";
import { flagsOf } from "./read-this-first.js";
import { checkEvidence } from "./team-checks.js";

/** In characters. Together they stay under the size of a pull request's body, so that a forge has nothing to cut. */
const ROOM = { flags: 22_000, review: 6_000, tickets: 20_000, commits: 2_000, checks: 2_000, decisions: 6_000 };
/** Less than this of an item says nothing. */
const LEAST_SHARE = 120;
const MOST_FILES = 12;

type Escape = (text: string) => string;

/** A Markdown section with a list, or nothing if the list is empty. */
export function section(title: string, items: string[], limit = 200): string[] {
  const more = items.length > limit ? [`and ${items.length - limit} more`] : [];
  return items.length > 0
    ? [`## ${title}\n\n${[...items.slice(0, limit), ...more].map((item) => `- ${item}`).join("\n")}`]
    : [];
}

/** The text of the epic's pull request. `escaped` makes a line of anyone's text safe where it will be shown. */
export function summaryOf(epic: Epic, escaped: Escape = (text) => text): string {
  const rest = `\`drover log ${epic.id}\` has`;
  const fitted = (items: string[], room: number): string[] => fit(items.map(plainLine), room, escaped, rest);
  const list = (title: string, items: string[]): string[] => section(title, items, Infinity);
  const kinds = flagsOf(epic).filter((kind) => kind.length > 0);
  // Each kind has room of its own, so that a flood of one hides no other.
  const wanted = kinds.map((kind) => kind.map((flag) => `- ${escaped(plainLine(flag))}\n`).join(""));
  const flags = kinds.flatMap((kind) => fitted(kind, fairShare(wanted, ROOM.flags)));
  const review = fitted(epic.review.split(/\n\s*\n|\n(?=\s*(?:[-*]|\d+[.)]) )/).filter(plainLine), ROOM.review);

  const verdicts = new Map(
    epic.verdicts.map((entry) => [
      entry.sha,
      verdictText(entry) + (entry.ruling ? `, ruled ${oneLine(entry.ruling)}` : ""),
    ]),
  );
  for (const { sha } of epic.task?.merges ?? []) verdicts.set(sha, "reviewed");
  const tickets = [...epic.tickets.values()].map((ticket) => ticketLine(ticket, verdicts));
  const byPeople = epic.verdicts
    .filter(({ ticket }) => ticket === null)
    .map(({ sha }) => `${short(sha)} (${verdicts.get(sha)})`);
  const decisions = canonOf(epic).map(({ id, text }) => `${id}: ${text}`);
  const { finish } = epic;
  const evidence = finish && [
    `${epic.task?.needsReview === false ? "verify" : "verify and the epic's review"} passed on ${short(finish.sha)}, which contains ${baseBranch(epic)} at ${short(finish.base)}.`,
    ...offerEvidence(epic),
    `${epic.task ? "Each ticket was reviewed before its merge." : "Each merge has a coherence verdict."} ${rest} every step.`,
  ];
  return [
    `# ${epic.id}: ${escaped(oneLine(plainLine(epic.record.title)))}`,
    ...(flags.length > 0 ? list("Read this first", flags) : ["## Read this first\n\nNothing was flagged."]),
    ...(review.length > 0 ? ["## The epic's review", review.map((part) => `> ${part}`).join("\n>\n")] : []),
    ...list("Tickets", fitted(tickets, ROOM.tickets)),
    ...list("Other commits", fitted(byPeople, ROOM.commits)),
    ...list("Decisions", fitted(decisions, ROOM.decisions)),
    ...list("Checks", fitted(checkEvidence(epic), ROOM.checks)),
    ...list("Evidence", evidence ?? []),
    ...list("Cost", [
      `In all: ${costOf(epic.usage)}`,
      ...Object.entries(epic.usageByTier).map(([tier, usage]) => `${tier}: ${costOf(usage)}`),
      ...fitted(
        epic.usageByCheck.map(({ name, usage }) => `Of that, the check ${name}: ${costOf(usage)}`),
        ROOM.checks,
      ),
    ]),
  ].join("\n\n");
}

function ticketLine(ticket: Ticket, verdicts: Map<string, string>): string {
  const { id, record, end, mergeSha, changed, reports, offers } = ticket;
  const head = `${id}: ${oneLine(record.title)}`;
  if (!mergeSha) return `${head} (${closedAs(ticket) ?? end ?? "not merged"})`;
  const named = changed?.paths.slice(0, MOST_FILES) ?? [];
  const more = (changed?.count ?? 0) - named.length;
  const files = named.length > 0 && `Files: ${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}.`;
  const did = offers.find(({ merged }) => merged)?.review ?? reports.implement;
  const outcome = `(${short(mergeSha)}, ${verdicts.get(mergeSha) ?? "no verdict yet"}).`;
  return [head, outcome, files, did].filter(Boolean).join(" ");
}

/** With no control characters, which a terminal would obey. */
function plainLine(text: string): string {
  return oneLine(text.replace(/\p{Cc}/gu, " "), Infinity);
}

/** The items, escaped, within the room. The longest are shortened first, and a last item says what was cut. */
function fit(items: string[], room: number, escaped: Escape, rest: string): string[] {
  const perItem = "- \n".length;
  const whole = items.map(escaped);
  const share = Math.max(fairShare(whole, room - perItem * items.length), LEAST_SHARE);
  const shown: string[] = [];
  let [left, shortened] = [room, 0];
  for (const item of whole) {
    // A cut splits neither an escape nor a character.
    const line = item.length > share ? `${item.slice(0, share - 1).replace(/(\\+|[\ud800-\udbff])$/, "")}…` : item;
    left -= line.length + perItem;
    if (left < 0) break;
    shown.push(line);
    if (line !== item) shortened++;
  }
  const dropped = items.length - shown.length;
  const cuts = [shortened > 0 && `${shortened} shortened`, dropped > 0 && `${dropped} more left out`].filter(Boolean);
  return cuts.length > 0 ? [...shown, `To fit here: ${cuts.join(", and ")}. ${rest} all in full.`] : shown;
}

function offerEvidence({ offered, finish }: Epic): string[] {
  if (!offered || offered.of !== finish?.sha || offered.sha === offered.of) return [];
  const tip = `${offered.branch} is at ${short(offered.sha)}, which has exactly those files`;
  const lines = [offered.keepArtifacts ? `${tip}.` : `${tip} less the specs and plans. verify passed on that tree.`];
  if (offered.rebased) lines.push("The commits below the tip were rebased onto that base, and not verified again.");
  return lines;
}
