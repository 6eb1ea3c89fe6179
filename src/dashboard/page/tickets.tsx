import type { VNode } from "preact";
import type { Report, TicketRow } from "../../project/watch/contract.js";
import { useKept } from "./kept.js";
import { usePaged, useSteady } from "./lists.js";
import { Section, State, StoryLink } from "./parts.js";
import { storyLink } from "./route.js";
import { amountText, counted, isFinished, measureOf, PHASES, stateText } from "./words.js";

const MOST_BLOCKERS = 5;

export function Tickets({ report: { tickets, usage } }: { report: Report }): VNode {
  const [search, setSearch] = useKept("search", "");
  const words = search.toLowerCase().split(/\s+/);
  const found = tickets.filter((ticket) => {
    const text = `${ticket.id} ${ticket.title} ${stateText(ticket)} ${PHASES[ticket.phase]}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const [steady, focus] = useSteady(found);
  const [rows, more] = usePaged("tickets", steady);
  const finished = new Set(tickets.filter(isFinished).map(({ id }) => id));
  function blockersText({ blockedBy }: TicketRow): string {
    const openFirst = blockedBy.toSorted((a, b) => Number(finished.has(a)) - Number(finished.has(b)));
    const more = blockedBy.length > MOST_BLOCKERS ? ` and ${blockedBy.length - MOST_BLOCKERS} more` : "";
    return openFirst.slice(0, MOST_BLOCKERS).join(", ") + more;
  }
  const measure = measureOf(usage);
  return (
    <Section title="Tickets" hint={counted(found.length, "ticket")}>
      <p class="toolbar">
        <input
          type="search"
          aria-label="Find a ticket"
          placeholder="Find by id, title or state"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <a href={storyLink(null)}>The epic's own steps</a>
      </p>
      <div class="panel table">
        <table>
          <thead>
            <tr>
              <th>Ticket</th>
              <th>State</th>
              <th class="wide">After</th>
              <th class="wide number">Failed attempts</th>
              <th class="wide number">Cost</th>
            </tr>
          </thead>
          <tbody {...focus}>
            {rows.map((ticket) => (
              <tr key={ticket.id}>
                <td>
                  <StoryLink ticket={ticket.id} /> {ticket.title}
                </td>
                <td>
                  <State ticket={ticket} />
                </td>
                <td class="wide quiet">{blockersText(ticket)}</td>
                <td class="wide number">{ticket.failures || ""}</td>
                <td class="wide number">{ticket.usage.runs > 0 && amountText(ticket.usage[measure], measure)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </Section>
  );
}
