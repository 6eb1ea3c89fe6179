import { Fragment, type VNode } from "preact";
import { useState } from "preact/hooks";
import type { Card, CardAction } from "../../project/watch/contract.js";
import { Diff } from "./diff.js";
import { Problem, Scroll, StoryLink, Time } from "./parts.js";
import { exported, send } from "./source.js";

const BUTTONS: Record<CardAction, { label: string; done: string; field?: string; needsText?: true }> = {
  signoff: { label: "Sign off", done: "Signed off." },
  answer: { label: "Send answer", done: "Answered.", field: "Your answer", needsText: true },
  unblock: { label: "Unblock", done: "Unblocked.", field: "A note for the next worker (optional)" },
  allow: { label: "Allow", done: "Allowed." },
  lift: { label: "Lift the hold", done: "The hold is lifted." },
  resume: { label: "Resume", done: "Resumed." },
  approve: { label: "Approve", done: "Approved." },
  reject: { label: "Reject", done: "Rejected." },
  redirect: { label: "Redirect", done: "Redirected.", field: "Scope, to redirect", needsText: true },
  revise: {
    label: "Ask for a change",
    done: "A corrective ticket is made.",
    field: "What should change",
    needsText: true,
  },
};

interface Props {
  card: Card;
  /** The title of its ticket. */
  title: string | undefined;
  /** It waits no more. */
  gone: boolean;
  onTouch(): void;
  onDismiss(): void;
}

export function WaitCard({ card, title, gone, onTouch, onDismiss }: Props): VNode {
  const [outcome, setOutcome] = useState<{ digest: string; text: string }>();
  const settled = outcome?.digest === card.digest ? outcome.text : undefined;
  const isByHand = card.actions.every((action) => action === "revise");
  const receipt = settled ?? (gone ? "This no longer waits on you." : "");
  return (
    <article
      class="panel card"
      aria-label={card.heading}
      data-kind={card.kind}
      data-over={receipt !== ""}
      onFocusIn={onTouch}
    >
      <header>
        <h3>{card.heading}</h3>
        {card.ticket && (
          <span>
            <StoryLink ticket={card.ticket} /> {title}
          </span>
        )}
        {card.since && <Time at={card.since} />}
      </header>
      <div class="evidence">
        {card.tags.length > 0 && (
          <p class="tags">
            {card.tags.map((tag) => (
              <span key={tag} class="tag">
                {tag}
              </span>
            ))}
          </p>
        )}
        <p class="prose why">{card.why}</p>
        {card.document && (
          <details open={card.kind !== "ruling"}>
            <summary>{card.document.title}</summary>
            <Scroll label={card.document.title}>
              <p class="prose">{card.document.text.trim()}</p>
            </Scroll>
          </details>
        )}
        {card.diff && <Diff text={card.diff} open={card.kind === "ruling"} />}
      </div>
      <div class="decision">
        {!receipt && isByHand && (
          <Command text={card.command} label={card.kind === "epic-merge" ? "To merge it, run:" : "In a terminal:"} />
        )}
        {!exported && card.actions.length > 0 && (
          <Settle card={card} over={receipt !== ""} onSettled={(text) => setOutcome({ digest: card.digest, text })} />
        )}
        <p role="status" class="receipt">
          {receipt}
        </p>
        {gone && (
          <button type="button" onClick={onDismiss}>
            Dismiss
          </button>
        )}
        {!receipt && !isByHand && <Command text={card.command} />}
      </div>
    </article>
  );
}

function Command({ text, label }: { text: string; label?: string }): VNode {
  return (
    <p class={label ? "command by-hand" : "command"}>
      {label && <b>{label}</b>}
      <code>{text}</code>
    </p>
  );
}

/** Its controls are never removed or disabled, since either would take the focus away. */
function Settle({ card, over, onSettled }: { card: Card; over: boolean; onSettled(text: string): void }): VNode {
  const [text, setText] = useState("");
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();

  async function act(action: CardAction): Promise<void> {
    if (busy || over) return;
    const { field, needsText, done } = BUTTONS[action];
    if (needsText && !text.trim()) return setProblem(`Fill in “${field}” first.`);
    if (!field && text.trim())
      return setProblem("Only Redirect sends the scope that you typed. Clear it, or redirect.");
    setBusy(true);
    setProblem(undefined);
    try {
      await send({ digest: card.digest, action, text });
      setText("");
      onSettled(done);
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  }

  return (
    <>
      {card.actions.map((action, index) => (
        <Fragment key={action}>
          {BUTTONS[action].field && (
            <label>
              {BUTTONS[action].field}
              <textarea
                rows={2}
                value={text}
                readOnly={over || busy}
                onInput={(event) => setText(event.currentTarget.value)}
                onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && act(action)}
              />
            </label>
          )}
          <p class="action">
            <button
              type="button"
              data-main={index === 0 && action !== "revise"}
              aria-disabled={busy || over}
              onClick={() => act(action)}
            >
              {BUTTONS[action].label}
            </button>
            <span class="quiet">{card.effects[action]}</span>
          </p>
        </Fragment>
      ))}
      {card.kind === "ruling" && <p class="quiet caption">A ruling is final.</p>}
      <Problem text={problem} />
    </>
  );
}
