import { verdictText } from "../../plain-names.js";
import { costOf, oneLine } from "../../words.js";
import { baseBranch, short } from "../model/names.js";
import type { Epic } from "../model/state.js";
import { canonOf } from "../rules/coherence.js";
import { closedAs } from "../rules/tracker-diff.js";

/** A Markdown section with a list, or nothing if the list is empty. */
export function section(title: string, items: string[], limit = 200): string[] {
  const more = items.length > limit ? [`and ${items.length - limit} more`] : [];
  return items.length > 0
    ? [`## ${title}\n\n${[...items.slice(0, limit), ...more].map((item) => `- ${item}`).join("\n")}`]
    : [];
}

/** The text of the epic's pull request: the tickets, the canon, the evidence, the flakes and the cost. */
export function summaryOf(epic: Epic, escaped = (text: string): string => text): string {
  const shown = (text: string, limit?: number): string => escaped(oneLine(text, limit));
  const verdicts = new Map(
    epic.verdicts.map((entry) => [
      entry.sha,
      verdictText(entry) + (entry.ruling ? `, ruled ${shown(entry.ruling)}` : ""),
    ]),
  );
  const tickets = [...epic.tickets.values()].map((ticket) => {
    const { id, record, end, mergeSha } = ticket;
    const outcome = mergeSha
      ? `${short(mergeSha)}, ${verdicts.get(mergeSha) ?? "no verdict yet"}`
      : (closedAs(ticket) ?? end ?? "not merged");
    return `${id}: ${shown(record.title)} (${outcome})`;
  });
  const byPeople = epic.verdicts
    .filter(({ ticket }) => ticket === null)
    .map(({ sha }) => `${short(sha)} (${verdicts.get(sha)})`);
  const { finish } = epic;
  const evidence = finish && [
    `verify and the epic's review passed on ${short(finish.sha)}, which contains ${baseBranch(epic)} at ${short(finish.base)}.`,
    `Each merge has a coherence verdict. \`drover log ${epic.id}\` has every step.`,
  ];
  return [
    `# ${epic.id}: ${shown(epic.record.title)}`,
    ...section("Tickets", tickets),
    ...section("Other commits", byPeople),
    ...section(
      "Decisions",
      canonOf(epic).map(({ id, text }) => `${id}: ${shown(text, 500)}`),
    ),
    ...section("Evidence", evidence ?? []),
    ...section(
      "Flakes",
      epic.flakes.map(({ ticket, sha }) => `verify failed and then passed on ${short(sha)} (${ticket ?? epic.id})`),
    ),
    ...section("Cost", [
      `In all: ${costOf(epic.usage)}`,
      ...Object.entries(epic.usageByTier).map(([tier, usage]) => `${tier}: ${costOf(usage)}`),
    ]),
  ].join("\n\n");
}
