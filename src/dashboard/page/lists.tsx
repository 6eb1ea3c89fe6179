import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** The first rows of a long list, and a button for more. */
export function usePaged<T>(rows: T[], size = 100): [T[], VNode | null] {
  const [limit, setLimit] = useState(size);
  const left = rows.length - limit;
  const more = (
    <button type="button" class="more" onClick={() => setLimit(limit + size)}>
      Show {Math.min(size, left)} more of {left.toLocaleString("en")}
    </button>
  );
  return [rows.slice(0, limit), left > 0 ? more : null];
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
