import type { VNode } from "preact";
import { PLAIN } from "../../plain-names.js";
import type { Phase, Report, StepRow, Usage } from "../../project/watch/contract.js";
import { useKept } from "./kept.js";
import { lanesOf, type Span, type Stretch, stretchesOf } from "./lanes.js";
import { Problem, Section } from "./parts.js";
import { storyLink } from "./route.js";
import { useNow, useSteps } from "./source.js";
import { amountText, counted, measureOf, secondsText, timeText } from "./words.js";

const LEGEND: Partial<Record<Phase, string>> = {
  maturing: "spec and plan",
  delivering: "writing code",
  waiting: "review",
  merged: "verify and merge",
  blocked: "failed",
};

function colourOf({ step, outcome }: StepRow): Phase {
  if (outcome === "failed" || outcome === "crashed") return "blocked";
  if (/^(spec|plan|assess)/.test(step)) return "maturing";
  if (/review|coherence/.test(step)) return "waiting";
  return /^(implement|fix|resolve|test|docs)$/.test(step) ? "delivering" : "merged";
}

function totalsOf(spans: Span[], measure: keyof Usage): { ms: number; spent: number } {
  return {
    ms: spans.reduce((sum, { fromMs, toMs }) => sum + toMs - fromMs, 0),
    spent: spans.reduce((sum, { step }) => sum + step.usage[measure], 0),
  };
}

function clockText(ms: number): string {
  return timeText(new Date(ms).toISOString());
}

/** Where the time and the money went. */
export function Timeline({ report }: { report: Report }): VNode {
  const { value: steps, error } = useSteps();
  const [chosen, choose] = useKept("stretch", 0);
  const stretches = stretchesOf(steps ?? [], useNow());
  const stretch = stretches.find(({ fromMs }) => fromMs === chosen) ?? stretches.at(-1);
  const measure = measureOf(report.usage);
  return (
    <>
      <Section title="Timeline" hint="Each block is a step. Point at one for its time and cost.">
        <Problem text={error} />
        {stretches.length > 1 && (
          <label>
            Work from{" "}
            <select value={stretch?.fromMs} onChange={({ currentTarget }) => choose(Number(currentTarget.value))}>
              {stretches.map(({ fromMs, toMs }) => (
                <option key={fromMs} value={fromMs}>
                  {clockText(fromMs)}, for {secondsText(toMs - fromMs)}
                </option>
              ))}
            </select>
          </label>
        )}
        {stretch ? (
          <Lanes stretch={stretch} measure={measure} />
        ) : (
          <p class="panel empty">{steps ? "No step has run yet." : "Reading the journal…"}</p>
        )}
      </Section>
      {stretch && <BySteps spans={stretch.spans} measure={measure} />}
    </>
  );
}

function Lanes({ stretch: { fromMs, toMs, spans }, measure }: { stretch: Stretch; measure: keyof Usage }): VNode {
  const own = lanesOf(spans.filter(({ step }) => step.ticket === null));
  const rows = [
    ...own.map((lane) => ({ name: "Epic", lane })),
    ...lanesOf(spans.filter(({ step }) => step.ticket !== null)).map((lane, at) => ({ name: `Lane ${at + 1}`, lane })),
  ];
  const share = (ms: number): string => `${(100 * ms) / Math.max(1, toMs - fromMs)}%`;
  return (
    <div class="panel lanes">
      {rows.map(({ name, lane }, index) => {
        const { ms, spent } = totalsOf(lane, measure);
        return (
          <div key={index} class="lane">
            <b>{name}</b>
            {/* Blocks can be a pixel wide. The keyboard and a screen reader have the same steps on each ticket's page. */}
            <div class="track" aria-hidden="true">
              {lane.map(({ step, ...span }) => (
                <a
                  key={step.dispatch}
                  href={storyLink(step.ticket)}
                  tabIndex={-1}
                  data-phase={colourOf(step)}
                  title={`${step.ticket ?? "Epic"}: ${PLAIN.step[step.step]}, ${PLAIN.outcome[step.outcome]} · ${secondsText(span.toMs - span.fromMs)} · ${amountText(step.usage[measure], measure, true)}`}
                  style={{ left: share(span.fromMs - fromMs), width: share(span.toMs - span.fromMs) }}
                >
                  <span>{step.ticket}</span>
                </a>
              ))}
            </div>
            <span class="number quiet">
              {secondsText(ms)} · {amountText(spent, measure)}
            </span>
          </div>
        );
      })}
      <p class="axis quiet caption">
        <span>{clockText(fromMs)}</span>
        <span>{secondsText(toMs - fromMs)} in all</span>
        <span>{clockText(toMs)}</span>
      </p>
      <ul class="legend" aria-label="Colours">
        {Object.entries(LEGEND).map(([phase, name]) => (
          <li key={phase} data-phase={phase}>
            {name}
          </li>
        ))}
      </ul>
    </div>
  );
}

function BySteps({ spans, measure }: { spans: Span[]; measure: keyof Usage }): VNode {
  const rows = [...new Set(spans.map(({ step }) => step.step))]
    .map((kind) => {
      const some = spans.filter(({ step }) => step.step === kind);
      const failed = some.filter(({ step }) => colourOf(step) === "blocked").length;
      return { kind, count: some.length, failed, ...totalsOf(some, measure) };
    })
    .sort((a, b) => b.ms - a.ms);
  return (
    <Section title="By step" hint="The longest first.">
      <div class="panel table">
        <table>
          <thead>
            <tr>
              <th>Step</th>
              <th class="wide number">Ran</th>
              <th class="number">Time</th>
              <th class="number">Cost</th>
            </tr>
          </thead>
          <tbody>
            {rows.map(({ kind, count, failed, ms, spent }) => (
              <tr key={kind}>
                <td>
                  {PLAIN.step[kind]} {failed > 0 && <span class="quiet">({failed} failed)</span>}
                </td>
                <td class="wide number">{counted(count, "time")}</td>
                <td class="number">{secondsText(ms)}</td>
                <td class="number">{spent > 0 && amountText(spent, measure)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Section>
  );
}
