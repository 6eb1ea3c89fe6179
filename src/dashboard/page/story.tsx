import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../duration.js";
import { PLAIN } from "../../plain-names.js";
import type { Card, Note, Phase, Report, StepRow, TicketRow } from "../../project/watch/contract.js";
import { Diff } from "./diff.js";
import { Fold } from "./kept.js";
import { usePaged } from "./lists.js";
import { Markdown } from "./markdown.js";
import { Failure, Outputs } from "./output.js";
import { Problem, Scroll, Section, State, StoryLink, Time } from "./parts.js";
import { Elapsed } from "./running.js";
import { Settle } from "./settle.js";
import { exported, useStory, useWork } from "./source.js";
import { amountText, counted, isFinished, measureOf, usageText } from "./words.js";

const COLOURS: Record<StepRow["outcome"], Phase> = {
  running: "delivering",
  passed: "merged",
  findings: "waiting",
  failed: "blocked",
  crashed: "blocked",
  stopped: "queued",
};

export function StoryView({ report, id }: { report: Report; id: string | null }): VNode {
  const { value: story, error } = useStory(id);
  const [items, more] = usePaged(`story ${id}`, story?.timeline ?? [], 200);
  const ticket = report.tickets.find((each) => each.id === id);
  if (id !== null && !ticket) return <Problem text={`${report.epic} has no ticket ${id}.`} />;
  return (
    <>
      <Section title={ticket ? `${ticket.id} ${ticket.title}` : `${report.epic}: the intent and the epic's own steps`}>
        {ticket && (
          <p class="tags">
            <State ticket={ticket} />
            {ticket.failures > 0 && (
              <span class="tag" data-phase="blocked">
                {counted(ticket.failures, "failed attempt")}
              </span>
            )}
            <span class="quiet" title={usageText(ticket.usage, true)}>
              {usageText(ticket.usage)}
            </span>
          </p>
        )}
        {story?.description && (
          <Scroll label="Description">
            <Markdown text={story.description} />
          </Scroll>
        )}
      </Section>
      {ticket && <Neighbours ticket={ticket} tickets={report.tickets} />}
      {story && story.guards.length > 0 && (
        <Section title="Guards" hint="What they say of the work as it stands.">
          <ul class="panel rows">
            {story.guards.map(({ guard, action, why }) => (
              <li key={guard + why}>
                <span class="tag" data-phase={action === "refuse" ? "blocked" : "waiting"}>
                  {guard}: {action}
                </span>{" "}
                {why}
              </li>
            ))}
          </ul>
        </Section>
      )}
      {ticket && !exported && <Work ticket={ticket.id} />}
      <Section
        title="Steps"
        hint={exported ? "An export leaves out the workers' output." : "Open a step for its output."}
      >
        <Problem text={error} />
        <ol class="panel rows timeline">
          {items.map((item, index) =>
            "step" in item ? <Step key={item.dispatch} step={item} /> : <Happening key={index} note={item} />,
          )}
          {story?.timeline.length === 0 && <li class="empty">Nothing has happened yet.</li>}
        </ol>
        {more}
      </Section>
      {story?.steer && !exported && <Steer key={story.steer.id} card={story.steer} />}
    </>
  );
}

function Neighbours({ ticket, tickets }: { ticket: TicketRow; tickets: TicketRow[] }): VNode {
  const blockers = tickets.filter(({ id }) => ticket.blockedBy.includes(id));
  const dependents = tickets.filter(({ blockedBy }) => blockedBy.includes(ticket.id));
  return (
    <div class="columns even">
      {blockers.length > 0 && <Linked title="Comes after" of={ticket.id} tickets={blockers} />}
      {dependents.length > 0 && <Linked title="Comes before" of={ticket.id} tickets={dependents} />}
    </div>
  );
}

function Linked({ title, of, tickets }: { title: string; of: string; tickets: TicketRow[] }): VNode {
  const open = tickets.filter((ticket) => !isFinished(ticket));
  const [rows, more] = usePaged(`${title} ${of}`, [...open, ...tickets.filter(isFinished)], 6);
  return (
    <Section title={title} hint={`${open.length} of ${tickets.length} open`}>
      <ul class="panel rows">
        {rows.map((ticket) => (
          <li key={ticket.id} class="toolbar">
            <span>
              <StoryLink ticket={ticket.id} /> {ticket.title}
            </span>
            <State ticket={ticket} />
          </li>
        ))}
      </ul>
      {more}
    </Section>
  );
}

function Work({ ticket }: { ticket: string }): VNode | null {
  const { value: work, error } = useWork(ticket);
  if (!error && !work?.files && !work?.documents.length) return null;
  return (
    <Section title="The work">
      <Problem text={error} />
      <div class="panel evidence work">
        {work?.documents.map(({ title, text }) => (
          <Fold key={title} name={`${title} ${ticket}`} summary={title}>
            <Scroll label={title}>
              <Markdown text={text} />
            </Scroll>
          </Fold>
        ))}
        {work?.files && <Diff name={ticket} files={work.files} open />}
      </div>
    </Section>
  );
}

function Steer({ card }: { card: Card }): VNode {
  const [receipt, setReceipt] = useState("");
  return (
    <Section title={card.heading}>
      <div class="panel decision work">
        <Settle card={card} inert={false} onSettled={setReceipt} />
        <p role="status" class="receipt">
          {receipt}
        </p>
      </div>
    </Section>
  );
}

function Happening({ note: { at, text, person } }: { note: Note }): VNode {
  return (
    <li class="happening">
      <Time at={at} />
      <span>
        {text} {person && <span class="quiet">({person})</span>}
      </span>
    </li>
  );
}

function Step({ step }: { step: StepRow }): VNode {
  const { at, endedAt, outcome, text, tier, model, usage } = step;
  const measure = measureOf(usage);
  const facts = [
    tier && `${tier} (${model})`,
    measure !== "runs" && amountText(usage[measure], measure),
    endedAt && formatDuration(Math.max(0, Date.parse(endedAt) - Date.parse(at))),
  ];
  const summary = (
    <>
      <Time at={at} />
      <b>{PLAIN.step[step.step]}</b>
      <span class="tag" data-phase={COLOURS[outcome]}>
        {PLAIN.outcome[outcome]}
      </span>
      <span class="gist">{text.slice(0, 200)}</span>
      <span class="quiet" title={usageText(usage, true)}>
        {outcome === "running" ? <Elapsed step={step} /> : facts.filter(Boolean).join(" · ")}
      </span>
    </>
  );
  return (
    <li>
      <Fold name={`step ${step.dispatch}`} summary={summary}>
        {text && (outcome === "failed" || !tier ? <Failure text={text} /> : <Markdown text={text} />)}
        {!exported && <Outputs step={step} />}
      </Fold>
    </li>
  );
}
