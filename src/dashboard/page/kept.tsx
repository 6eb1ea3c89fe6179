import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { seed } from "./source.js";

/** State that outlasts a reload and a visit to another view, for as long as the tab is open. */
export function useKept<T>(name: string, first: T): [T, (value: T) => void] {
  const key = `drover ${seed.report.epic} ${name}`;
  const [value, setValue] = useState<T>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? first);
  function keep(next: T): void {
    sessionStorage.setItem(key, JSON.stringify(next));
    setValue(next);
  }
  return [value, keep];
}

interface FoldProps {
  name: string;
  summary: ComponentChildren;
  open?: boolean;
  children: ComponentChildren;
}

/** A part that opens and closes. What is in it is made only while it is open. */
export function Fold({ name, summary, open: atFirst = false, children }: FoldProps): VNode {
  const [open, setOpen] = useKept(`open ${name}`, atFirst);
  return (
    <details open={open} onToggle={({ currentTarget }) => currentTarget.open !== open && setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}
