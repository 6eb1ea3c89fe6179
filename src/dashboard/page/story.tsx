import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../duration.js";
import { PLAIN } from "../../plain-names.js";
import type { Note, Phase, Report, StepRow } from "../../project/watch/contract.js";
import { Graph } from "./graph.js";
import { usePaged } from "./lists.js";
import { Problem, Scroll, Section, State, Time } from "./parts.js";
import { exported, useOutputs, useStory } from "./source.js";
import { amountText, measureOf, usageText } from "./words.js";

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
  const [items, more] = usePaged(story?.timeline ?? [], 200);
  const ticket = report.tickets.find((each) => each.id === id);
  if (id !== null && !ticket) return <Problem text={`${report.epic} has no ticket ${id}.`} />;
  const linked = ticket && report.tickets.some(({ blockedBy }) => blockedBy.includes(ticket.id));
  return (
    <>
      <Section title={ticket ? `${ticket.id} ${ticket.title}` : `${report.epic}: the intent and the epic's own steps`}>
        {ticket && (
          <p class="tags">
            <State ticket={ticket} /> <span class="quiet">{usageText(ticket.usage)}</span>
          </p>
        )}
        {story?.description && (
          <Scroll label="Description">
            <p class="prose">{story.description.trim()}</p>
          </Scroll>
        )}
        {ticket && (linked || ticket.blockedBy.length > 0) && <Graph tickets={report.tickets} centre={ticket.id} />}
      </Section>
      <Section
        title="Timeline"
        hint={exported ? "An export leaves out the workers' output." : "Open a step for its output."}
      >
        <Problem text={error} />
        <ol class="panel rows timeline">
          {items.map((item, index) =>
            "step" in item ? <Step key={index} run={item} /> : <Happening key={index} note={item} />,
          )}
          {story?.timeline.length === 0 && <li class="empty">Nothing has happened yet.</li>}
        </ol>
        {more}
      </Section>
    </>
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

function Step({ run }: { run: StepRow }): VNode {
  const [open, setOpen] = useState(false);
  const { at, endedAt, step, outcome, text, tier, model, usage } = run;
  const measure = measureOf(usage);
  const facts = [
    tier && `${tier} (${model})`,
    measure !== "runs" && amountText(usage[measure], measure),
    endedAt && formatDuration(Math.max(0, Date.parse(endedAt) - Date.parse(at))),
  ];
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Time at={at} />
          <b>{PLAIN.step[step]}</b>
          <span class="tag" data-phase={COLOURS[outcome]}>
            {PLAIN.outcome[outcome]}
          </span>
          <span class="gist">{text.slice(0, 200)}</span>
          <span class="quiet">{facts.filter(Boolean).join(" · ")}</span>
        </summary>
        {open && text && <p class="prose why">{text}</p>}
        {open && !exported && <Outputs run={run} />}
      </details>
    </li>
  );
}

function Outputs({ run }: { run: StepRow }): VNode {
  const { value: outputs, error } = useOutputs(run.dispatch, run.outcome === "running");
  return (
    <>
      <Problem text={error} />
      {outputs?.length === 0 && <p class="quiet">This machine has no output from this step.</p>}
      {outputs?.map(({ name, text, cut }) => (
        <div key={name} class="output">
          <p class="quiet">
            {cut ? `The end of the ${name} output. \`drover log\` names the whole file.` : `The ${name} output`}
          </p>
          <Scroll label={`The ${name} output`}>
            <pre>{text || "(empty)"}</pre>
          </Scroll>
        </div>
      ))}
    </>
  );
}
