import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { PLAIN } from "../../plain-names.js";
import type { Phase, RegisterRow, Report } from "../../project/watch/contract.js";
import { usePaged, useSteady } from "./lists.js";
import { Markdown } from "./markdown.js";
import { Section, StoryLink, Time } from "./parts.js";
import { decisionLink } from "./route.js";

const KINDS = { ...PLAIN.verdict, ...PLAIN.notice };

const COLOURS: Partial<Record<RegisterRow["kind"], Phase>> = {
  ALIGNED: "merged",
  MINOR_DRIFT: "delivering",
  LEGITIMATE_DIVERGENCE: "maturing",
  MATERIAL_DRIFT: "blocked",
};

export function Register({ report, decision }: { report: Report; decision: string | undefined }): VNode {
  const [steady, focus] = useSteady(report.register);
  const [entries, moreEntries] = usePaged("verdicts", steady);
  const { decisions } = report;
  return (
    <div class="columns">
      <Section title="Verdicts" hint="One verdict for each merge, newest first.">
        <ol class="panel rows" {...focus}>
          {entries.map((row) => (
            <Entry key={`${row.at} ${row.kind} ${row.sha}`} row={row} />
          ))}
          {entries.length === 0 && <li class="empty">Nothing is merged yet.</li>}
        </ol>
        {moreEntries}
      </Section>
      <Section title="Decisions" hint="Every agent is told those that are in force.">
        <ol class="panel rows">
          {decisions.map((each) => (
            <Decision key={each.id} decision={each} chosen={each.id === decision} />
          ))}
          {decisions.length === 0 && <li class="empty">No decision is recorded yet.</li>}
        </ol>
      </Section>
    </div>
  );
}

function Decision({ decision, chosen }: { decision: Report["decisions"][number]; chosen: boolean }): VNode {
  const { id, text, baseline, inForce, ticket, replacedBy } = decision;
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (chosen) row.current?.scrollIntoView({ block: "center" });
  }, [chosen]);
  return (
    <li ref={row} aria-current={chosen}>
      <p class="tags">
        <b>{id}</b>
        {ticket && (
          <span class="quiet">
            from <StoryLink ticket={ticket} />
          </span>
        )}
        {inForce && baseline && (
          <span class="tag" data-phase="merged">
            approved by a person
          </span>
        )}
        {!inForce && <span class="tag">no longer in force</span>}
        {replacedBy && <a href={decisionLink(replacedBy)}>replaced by {replacedBy}</a>}
      </p>
      <div class={inForce ? undefined : "quiet struck"}>
        <Markdown text={text} />
      </div>
    </li>
  );
}

function Entry({ row: { at, ticket, sha, kind, flags, ruling, text, correctives } }: { row: RegisterRow }): VNode {
  return (
    <li>
      <p class="tags">
        <StoryLink ticket={ticket} />
        <span class="tag" data-phase={COLOURS[kind]}>
          {KINDS[kind]}
        </span>
        {flags.map((flag) => (
          <span key={flag} class="tag" data-phase={ruling ? undefined : "waiting"}>
            {PLAIN.flag[flag]}
          </span>
        ))}
        {sha && <code class="quiet">{sha.slice(0, 10)}</code>}
        <Time at={at} />
      </p>
      <Markdown text={text} />
      {correctives.map((corrective) => (
        <p key={corrective}>
          Corrected by <StoryLink ticket={corrective} />
        </p>
      ))}
      {flags.length > 0 && (
        <p class="prose">
          <b>Ruling:</b> {ruling ?? <a href="#overview">waits on you</a>}
        </p>
      )}
    </li>
  );
}
