import type { ComponentChildren, VNode } from "preact";
import type { TicketRow } from "../../project/watch/contract.js";
import { storyLink } from "./route.js";
import { seed } from "./source.js";
import { stateText, timeText } from "./words.js";

export function Section({
  title,
  hint,
  children,
}: {
  title: string;
  hint?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <section aria-label={title}>
      <header>
        <h2>{title}</h2>
        {hint && <p class="quiet">{hint}</p>}
      </header>
      {children}
    </section>
  );
}

export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={at}>
      {timeText(at)}
    </time>
  );
}

export function StoryLink({ ticket }: { ticket: string | null }): VNode {
  return (
    <a class="id" href={storyLink(ticket)}>
      {ticket ?? seed.report.epic}
    </a>
  );
}

export function State({ ticket }: { ticket: TicketRow }): VNode {
  return (
    <span class="tag" data-phase={ticket.phase}>
      {stateText(ticket)}
    </span>
  );
}

export function Problem({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

/** A box that scrolls, by keyboard too. */
export function Scroll({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: not every browser lets the keyboard reach a box that scrolls.
    <section class="scroll" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: [name: string, value: string, note?: string][] }): VNode {
  return (
    <dl class="figures">
      {figures.map(([name, value, note]) => (
        <div key={name} class="panel">
          <dt>{name}</dt>
          <dd>{value}</dd>
          {note && <dd class="quiet">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
