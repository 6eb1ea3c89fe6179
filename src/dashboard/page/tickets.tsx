import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { PLAIN } from "../../plain-names.js";
import type { Report } from "../../project/watch/contract.js";
import { usePaged, useSteady } from "./lists.js";
import { Section, State, StoryLink } from "./parts.js";
import { storyLink } from "./route.js";
import { amountText, counted, measureOf, PHASES } from "./words.js";

export function Tickets({ report: { tickets, usage } }: { report: Report }): VNode {
  const [search, setSearch] = useState("");
  const words = search.toLowerCase().split(/\s+/);
  const found = tickets.filter(({ id, title, state, closedAs, phase }) => {
    const text = `${id} ${title} ${closedAs ?? `${PLAIN.ticketState[state]} ${state}`} ${PHASES[phase]}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const [steady, focus] = useSteady(found);
  const [rows, more] = usePaged(steady);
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
                <td class="wide quiet">{ticket.blockedBy.join(", ")}</td>
                <td class="wide number">{ticket.attempts || ""}</td>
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
