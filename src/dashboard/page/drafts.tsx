import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Card, TicketRow } from "../../project/watch/contract.js";
import { memo, memoNames, writeMemo } from "./memos.js";
import { isFinished } from "./words.js";

// A draft's first line says which card it was typed in.

function nameOf({ id, kind }: Card): string {
  return `${kind === "steer" ? "note" : "draft"}-${id}`;
}

function partsOf(name: string): { about: string; text: string } {
  const [about = "", ...lines] = memo(name).split("\n");
  return { about, text: lines.join("\n") };
}

export function draftOf(card: Card): string {
  return partsOf(nameOf(card)).text;
}

export function keepDraft(card: Card, text: string): void {
  writeMemo(nameOf(card), text && `${card.heading}${card.ticket ? `, ${card.ticket}` : ""}\n${text}`);
}

/** What was typed in cards that have gone since, and in notes for tickets that have ended. */
export function UnsentDrafts({ cards, tickets }: { cards: Card[]; tickets: TicketRow[] }): VNode {
  const [, setDiscarded] = useState("");
  const names = memoNames().filter((name) => {
    if (name.startsWith("draft-")) return !cards.some((card) => nameOf(card) === name);
    return (
      name.startsWith("note-") &&
      tickets.some((ticket) => isFinished(ticket) && partsOf(name).about.endsWith(`, ${ticket.id}`))
    );
  });
  function discard(name: string): void {
    writeMemo(name, "");
    setDiscarded(name);
  }
  return (
    <>
      {names.map((name) => (
        <article key={name} class="panel unsent" aria-label="A draft that was not sent">
          <p class="quiet">You typed this under “{partsOf(name).about}”, which no longer waits. It was not sent.</p>
          <p class="prose">{partsOf(name).text}</p>
          <button type="button" onClick={({ detail }) => detail < 2 && discard(name)}>
            Discard
          </button>
        </article>
      ))}
    </>
  );
}
