import type { VNode } from "preact";
import type { Report } from "../../project/watch/contract.js";
import { Graph } from "./graph.js";
import { useSteady } from "./lists.js";
import { Section, StoryLink, Time } from "./parts.js";
import { Running } from "./running.js";

export function Overview({ report }: { report: Report }): VNode {
  const { tickets } = report;
  const [latest, focus] = useSteady(report.latest);
  return (
    <>
      <Running report={report} />
      {tickets.length > 0 && (
        <Section title="Graph" hint="Arrows run from a blocker to what it blocks.">
          <Graph tickets={tickets} />
        </Section>
      )}
      {latest.length > 0 && (
        <Section title="Latest">
          <ol class="panel rows latest" {...focus}>
            {latest.map(({ at, ticket, text }) => (
              <li key={`${at} ${ticket} ${text}`}>
                <Time at={at} />
                <StoryLink ticket={ticket} />
                <span>{text}</span>
              </li>
            ))}
          </ol>
        </Section>
      )}
    </>
  );
}
