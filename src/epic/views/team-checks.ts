import type { Checked, Epic, Ticket } from "../model/state.js";

/** What the team's checks said of the ticket's work or, if a fork's was merged, of that. */
export function checksOf(ticket: Ticket): Checked[] {
  const merged = ticket.offers.find((offer) => offer.merged);
  // Drover records the files of its own merges. What a person merged may not be what was checked.
  return ticket.end === "merged" && !ticket.changed ? [] : (merged ?? ticket).checked;
}

/** For the epic's summary: a sentence for each check, which accounts for every merged ticket. */
export function checkEvidence(epic: Epic): string[] {
  const merged = [...epic.tickets.values()].filter(({ end }) => end === "merged");
  const names = new Set(merged.flatMap(checksOf).map(({ name }) => name));
  return [...names].map((name) => {
    const part = (words: string, outcome: Checked["outcome"] | undefined): string[] => {
      const tickets = merged.filter((ticket) => checksOf(ticket).find((one) => one.name === name)?.outcome === outcome);
      return tickets.length > 0 ? [`${words} ${tickets.map(({ id }) => id).join(", ")}`] : [];
    };
    // What was not checked comes first, since a long line is cut at its end.
    const parts = [
      part("did not run on", undefined),
      part("passed on", "passed"),
      part("does not apply to", "skipped"),
    ];
    return `The check ${name} ${parts.flat().join("; ")}.`;
  });
}
