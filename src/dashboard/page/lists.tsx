import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useKept } from "./kept.js";

/** The first rows of a long list, and a button for more. The button stays when all are shown, so the focus does too. */
export function usePaged<T>(name: string, rows: T[], size = 100): [T[], VNode | null] {
  const [limit, setLimit] = useKept(`shown ${name}`, size);
  const left = rows.length - limit;
  const more = (
    <button type="button" class="more" aria-disabled={left <= 0} onClick={() => left > 0 && setLimit(limit + size)}>
      {left > 0 ? `Show ${Math.min(size, left)} more of ${left.toLocaleString("en")}` : "All are shown"}
    </button>
  );
  return [rows.slice(0, limit), rows.length > size ? more : null];
}

interface FocusHandlers {
  onFocusIn(): void;
  onFocusOut(event: FocusEvent): void;
}

/** For a list whose rows move or go: it stands still while the focus is in the element that has the handlers. */
export function useSteady<T>(latest: T): [T, FocusHandlers] {
  const [held, setHeld] = useState<T>();
  const handlers: FocusHandlers = {
    onFocusIn: () => setHeld(held ?? latest),
    onFocusOut({ currentTarget, relatedTarget }) {
      if (!(currentTarget as Node).contains(relatedTarget as Node | null)) setHeld(undefined);
    },
  };
  return [held ?? latest, handlers];
}
