import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Card } from "../../project/watch/contract.js";
import { Diff } from "./diff.js";
import { Fold } from "./kept.js";
import { Markdown } from "./markdown.js";
import { memo, writeMemo } from "./memos.js";
import { Failure } from "./output.js";
import { Problem, Scroll, StoryLink, Time } from "./parts.js";
import { Settle } from "./settle.js";
import { exported } from "./source.js";

/** Their causes are Drover's words or a program's output. Those of the rest are an agent's, in Markdown. */
const FAILURES = ["blocked", "environment", "capacity"];
const AGENTS_WORDS = ["questions", "ruling"];
const MOST_CHANGES = 12;

interface Props {
  card: Card;
  /** The title of its ticket. */
  title: string | undefined;
  /** It waits no more. */
  gone: boolean;
  /** It has only just moved, so a click was not meant for it. */
  moved: boolean;
  onTouch(): void;
  onDismiss(): void;
}

export function WaitCard({ card, title, gone, moved, onTouch, onDismiss }: Props): VNode {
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
      <Evidence card={card} />
      <div class="decision">
        {!receipt && isByHand && (
          <Command
            text={card.command}
            label={
              card.kind === "epic-merge" && !card.command.startsWith("drover ") ? "To merge it, run:" : "In a terminal:"
            }
          />
        )}
        {!exported && card.actions.length > 0 && (
          <Settle
            card={card}
            inert={receipt !== "" || moved}
            onSettled={(text) => setOutcome({ digest: card.digest, text })}
          />
        )}
        <p role="status" class="receipt">
          {receipt}
        </p>
        {gone && (
          <button type="button" onClick={({ detail }) => detail < 2 && onDismiss()}>
            Dismiss
          </button>
        )}
        {!receipt && !isByHand && <Command text={card.command} />}
      </div>
    </article>
  );
}

function Evidence({ card: { id, kind, tags, why, fault, parts, document, files } }: { card: Card }): VNode {
  return (
    <div class="evidence">
      {tags.length > 0 && (
        <p class="tags">
          {tags.map((tag) => (
            <span key={tag} class="tag">
              {tag}
            </span>
          ))}
        </p>
      )}
      {FAILURES.includes(kind) ? (
        <Failure text={why} />
      ) : (
        <div class="why">{AGENTS_WORDS.includes(kind) ? <Markdown text={why} /> : <p class="prose">{why}</p>}</div>
      )}
      <Problem text={fault ?? undefined} />
      {parts && <Changes name={`seen-${id}`} parts={parts} />}
      {document && (
        <Fold name={`document ${id}`} summary={document.title} open={kind !== "ruling"}>
          <Scroll label={document.title}>
            <Markdown text={document.text} />
          </Scroll>
        </Fold>
      )}
      {files && <Diff name={id} files={files} open={kind !== "epic-merge"} about={why} />}
    </div>
  );
}

/** What differs from the last visit. Each part is a name and a digest. */
function Changes({ name, parts }: { name: string; parts: [string, string][] }): VNode | null {
  const shown = JSON.stringify(parts);
  const [seen] = useState(() => new Map<string, string>(JSON.parse(memo(name) || shown)));
  useEffect(() => writeMemo(name, shown), [name, shown]);
  const now = new Map(parts);
  const changes = [...new Set([...now.keys(), ...seen.keys()])].flatMap((part) => {
    if (seen.get(part) === now.get(part)) return [];
    return `${part} (${!seen.has(part) ? "new" : now.has(part) ? "edited" : "removed"})`;
  });
  if (changes.length === 0) return null;
  const more = changes.length > MOST_CHANGES ? `, and ${changes.length - MOST_CHANGES} more` : "";
  return (
    <p class="problem" data-phase="waiting">
      Changed since you last looked: {changes.slice(0, MOST_CHANGES).join(", ")}
      {more}.
    </p>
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
