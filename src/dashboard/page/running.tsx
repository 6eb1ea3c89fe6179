import type { VNode } from "preact";
import { PLAIN } from "../../plain-names.js";
import type { Report, StepRow } from "../../project/watch/contract.js";
import { Fold } from "./kept.js";
import { Outputs } from "./output.js";
import { Section, StoryLink } from "./parts.js";
import { exported, useNow } from "./source.js";
import { secondsText } from "./words.js";

/** With more steps than this, their outputs are closed at first. */
const MOST_OPEN = 3;

/** Every step in flight, and the tickets that wait to land. */
export function Running({ report: { running, queue, tickets } }: { report: Report }): VNode | null {
  if (running.length === 0 && queue.length === 0) return null;
  const titleOf = (ticket: string | null): string =>
    tickets.find(({ id }) => id === ticket)?.title ?? "The epic's own step";
  return (
    <Section title="Running now">
      {running.length > 0 && (
        <ul class="panel rows running">
          {running.map((step) => (
            <li key={step.dispatch}>
              <p class="tags">
                <StoryLink ticket={step.ticket} />
                <span>{titleOf(step.ticket)}</span>
                <span class="tag" data-phase="delivering">
                  {PLAIN.step[step.step]}
                </span>
                <span class="quiet facts">
                  <Elapsed step={step} />
                  {step.model && ` · ${step.model}`}
                  {step.host && ` · on ${step.host}`}
                </span>
              </p>
              {!exported && (
                <Fold name={`live ${step.dispatch}`} summary="Output" open={running.length <= MOST_OPEN}>
                  <Outputs step={step} />
                </Fold>
              )}
            </li>
          ))}
        </ul>
      )}
      {queue.length > 0 && (
        <div class="panel queue">
          <span class="quiet">The merge queue, first to land first:</span>
          <ol aria-label="The merge queue">
            {queue.map((ticket) => (
              <li key={ticket} title={titleOf(ticket)}>
                <StoryLink ticket={ticket} />
              </li>
            ))}
          </ol>
        </div>
      )}
    </Section>
  );
}

export function Elapsed({ step }: { step: StepRow }): VNode {
  return <span class="elapsed">{secondsText(useNow() - Date.parse(step.at))}</span>;
}
