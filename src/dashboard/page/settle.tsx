import { Fragment, type VNode } from "preact";
import { useState } from "preact/hooks";
import { type Card, type CardAction, MAX_TEXT_LENGTH } from "../../project/watch/contract.js";
import { draftOf, keepDraft } from "./drafts.js";
import { Problem } from "./parts.js";
import { send } from "./source.js";

const NOTE = "A note for the agent";

/** Buttons that name the same field share it. */
const BUTTONS: Record<CardAction, { label: string; done: string; field?: string; needsText?: true; asks?: true }> = {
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
  tell: { label: "Tell", done: "The note is recorded.", field: NOTE, needsText: true },
  "tell-now": { label: "Tell now", done: "The note is recorded.", field: NOTE, needsText: true },
  revert: { label: "Revert", done: "A ticket is made to take it out.", asks: true },
};

interface Props {
  card: Card;
  /** Its buttons do nothing. */
  inert: boolean;
  onSettled(receipt: string): void;
}

/** Why the text cannot go with this button, if it cannot. */
function whyNot(card: Card, action: CardAction, text: string): string | undefined {
  const { field, needsText } = BUTTONS[action];
  if (needsText && !text.trim()) return `Fill in “${field}” first.`;
  const sender = card.actions.map((each) => BUTTONS[each]).find((button) => button.field);
  if (sender && !field && text.trim()) return `Only ${sender.label} sends what you typed. Clear it first.`;
  if (text.length <= MAX_TEXT_LENGTH) return undefined;
  const [length, most] = [text.length, MAX_TEXT_LENGTH].map((count) => count.toLocaleString("en"));
  return `This has ${length} characters, and the most is ${most}. Shorten it, or name a file in the repository.`;
}

/** Its controls are never removed or disabled, since either would take the focus away. */
export function Settle({ card, inert, onSettled }: Props): VNode {
  const [text, setText] = useState(() => draftOf(card));
  const [busy, setBusy] = useState(false);
  const [asked, setAsked] = useState<CardAction>();
  const [problem, setProblem] = useState<string>();

  function type(typed: string): void {
    setText(typed);
    keepDraft(card, typed);
  }

  async function act(action: CardAction): Promise<void> {
    if (busy || inert) return;
    const refusal = whyNot(card, action, text);
    setProblem(refusal);
    if (refusal) return;
    if (BUTTONS[action].asks && asked !== action) return setAsked(action);
    setBusy(true);
    try {
      await send({ digest: card.digest, action, text, ticket: card.ticket });
      type("");
      onSettled(BUTTONS[action].done);
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  }

  return (
    <>
      {card.actions.map((action, index) => {
        const { label, field } = BUTTONS[action];
        return (
          <Fragment key={action}>
            {field && card.actions.findIndex((other) => BUTTONS[other].field === field) === index && (
              <label>
                {field}
                <textarea
                  rows={2}
                  value={text}
                  readOnly={inert || busy}
                  onInput={(event) => type(event.currentTarget.value)}
                  onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && act(action)}
                />
              </label>
            )}
            <p class="action">
              <button
                type="button"
                data-main={index === 0 && action !== "revise" && card.kind !== "steer"}
                aria-disabled={busy || inert}
                // The second click of a double click was aimed at whatever lay here at the first.
                onClick={({ detail }) => detail < 2 && act(action)}
              >
                {asked === action ? `Yes, ${label.toLowerCase()}` : label}
              </button>
              <span class="quiet">{card.effects[action]}</span>
            </p>
          </Fragment>
        );
      })}
      {card.kind === "ruling" && <p class="quiet caption">A ruling is final.</p>}
      <Problem text={problem} />
    </>
  );
}
