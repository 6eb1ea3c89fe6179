import type { VNode } from "preact";
import { capitalized, epicStateText, PLAIN } from "../../plain-names.js";
import type { Report } from "../../project/watch/contract.js";
import { Time } from "./parts.js";
import { type Route, VIEWS } from "./route.js";
import { epicUrl, exported } from "./source.js";
import { PHASES, usageText } from "./words.js";

export function Masthead({ report, route }: { report: Report; route: Route }): VNode {
  const { epic, epics, title, state, mode, driver, silentDriver, tickets, usage, cards } = report;
  const phases = Object.entries(PHASES)
    .map(([phase, name]) => ({ phase, name, count: tickets.filter((ticket) => ticket.phase === phase).length }))
    .filter(({ count }) => count > 0);
  const waits = new Map([...report.waitsElsewhere, [epic, cards.length]]);
  const current = route.view === "story" ? "tickets" : route.view;
  return (
    <header class="masthead">
      <p class="brand">
        <b>Drover</b>
        {epics.map((id) => (
          <a key={id} href={exported ? "#overview" : epicUrl(id)} aria-current={id === epic}>
            {id}
            {id !== epic && !!waits.get(id) && (
              <span class="tag" data-phase="waiting">
                {waits.get(id)}
              </span>
            )}
          </a>
        ))}
        {exported && (
          <span class="quiet">
            A report as of <Time at={exported.at} />
          </span>
        )}
      </p>
      <div class="headline">
        <h1>{title}</h1>
        <span
          class="tag"
          data-phase={silentDriver ? "blocked" : driver ? "delivering" : state === "merged" ? "merged" : undefined}
          title={driver ? `Run ${driver.run} on ${driver.host}` : undefined}
        >
          {silentDriver
            ? "The driver is silent"
            : driver
              ? "Driving"
              : capitalized(state === "active" ? "no driver is live" : epicStateText(report))}
        </span>
        <span class="quiet" title={usageText(usage, true)}>
          Mode: {PLAIN.mode[mode]} · {usageText(usage)}
        </span>
      </div>
      <div class="bar">
        {phases.map(({ phase, count }) => (
          <i key={phase} data-phase={phase} style={{ flexGrow: count }} />
        ))}
      </div>
      <ul class="legend" aria-label="Tickets by state">
        {phases.map(({ phase, name, count }) => (
          <li key={phase} data-phase={phase}>
            {count.toLocaleString("en")} {name}
          </li>
        ))}
      </ul>
      <nav aria-label="Views">
        {Object.entries(VIEWS).map(([view, name]) => (
          <a key={view} href={`#${view}`} aria-current={view === current ? "page" : undefined}>
            {name}
            {view === "overview" && cards.length > 0 && (
              <span class="tag" data-phase="waiting">
                {cards.length}
              </span>
            )}
          </a>
        ))}
      </nav>
    </header>
  );
}
