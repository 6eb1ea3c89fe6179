import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Card, Report } from "../../project/watch/contract.js";
import { WaitCard } from "./card.js";
import { UnsentDrafts } from "./drafts.js";
import { usePaged } from "./lists.js";
import { Section } from "./parts.js";

/** Longer than the slowest double click. */
const SETTLE_MS = 700;

/**
 * New cards join at the end, and one that a person has touched stays until they dismiss it.
 * None goes while the pointer is over them. So a live update never moves or removes what they are working in.
 */
export function Waits({ report }: { report: Report }): VNode {
  const shown = useRef(new Map<string, Card>()).current;
  const [touched, setTouched] = useState<string[]>([]);
  const [pointedAt, setPointedAt] = useState(false);
  const [moved, setMoved] = useState(false);
  const waiting = new Set(report.cards.map(({ id }) => id));
  for (const id of shown.keys()) if (!waiting.has(id) && !touched.includes(id) && !pointedAt) shown.delete(id);
  for (const card of report.cards) shown.set(card.id, card);
  const [cards, more] = usePaged("cards", [...shown.values()], 10);

  function dismiss(id: string): void {
    document.querySelector("main")?.focus({ preventScroll: true });
    shown.delete(id);
    setMoved(true);
    setTimeout(setMoved, SETTLE_MS, false);
    setTouched(touched.filter((other) => other !== id));
  }

  return (
    <Section title="Waiting on you">
      <div class="cards" onPointerEnter={() => setPointedAt(true)} onPointerLeave={() => setPointedAt(false)}>
        {cards.map((card) => (
          <WaitCard
            key={card.id}
            card={card}
            title={report.tickets.find(({ id }) => id === card.ticket)?.title}
            gone={!waiting.has(card.id)}
            moved={moved}
            onTouch={() => touched.includes(card.id) || setTouched([...touched, card.id])}
            onDismiss={() => dismiss(card.id)}
          />
        ))}
        {waiting.size === 0 && <Calm report={report} />}
      </div>
      {more}
      <UnsentDrafts cards={[...shown.values()]} tickets={report.tickets} />
    </Section>
  );
}

function Calm({ report: { state, driver, driveCommand } }: { report: Report }): VNode {
  return (
    <p class="panel empty">
      Nothing waits on you.{" "}
      {state === "active" && !driver && (
        <>
          No driver is live. To go on: <code>{driveCommand}</code>
        </>
      )}
    </p>
  );
}
