import type { VNode } from "preact";
import { PLAIN } from "../../plain-names.js";
import type { Phase, RegisterRow, Report } from "../../project/watch/contract.js";
import { usePaged, useSteady } from "./lists.js";
import { Section, StoryLink, Time } from "./parts.js";

const KINDS = { ...PLAIN.verdict, ...PLAIN.notice };

const COLOURS: Partial<Record<RegisterRow["kind"], Phase>> = {
  ALIGNED: "merged",
  MINOR_DRIFT: "delivering",
  LEGITIMATE_DIVERGENCE: "maturing",
  MATERIAL_DRIFT: "blocked",
};

export function Register({ report }: { report: Report }): VNode {
  const [steady, focus] = useSteady(report.register);
  const [entries, moreEntries] = usePaged(steady);
  const [decisions, moreDecisions] = usePaged(report.decisions);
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
          {decisions.map(({ id, text, baseline, inForce }) => (
            <li key={id}>
              <p class="tags">
                <b>{id}</b>
                {inForce && baseline && (
                  <span class="tag" data-phase="merged">
                    approved by a person
                  </span>
                )}
                {!inForce && <span class="tag">no longer in force</span>}
              </p>
              <p class="prose">{inForce ? text : <s class="quiet">{text}</s>}</p>
            </li>
          ))}
          {decisions.length === 0 && <li class="empty">No decision is recorded yet.</li>}
        </ol>
        {moreDecisions}
      </Section>
    </div>
  );
}

function Entry({ row: { at, ticket, sha, kind, flags, ruling, text } }: { row: RegisterRow }): VNode {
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
      <p class="prose">{text}</p>
      {flags.length > 0 && (
        <p class="prose">
          <b>Ruling:</b> {ruling ?? <a href="#overview">waits on you</a>}
        </p>
      )}
    </li>
  );
}
