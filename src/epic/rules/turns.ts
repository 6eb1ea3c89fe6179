import type { Epic } from "../model/state.js";

/**
 * Of the active epics, those that may be driven: the last that ran, then the one named, then the first signed off, up to
 * `maxEpics`. Where only one may run, Drover does not choose between several that have not started. Tasks come last,
 * and take no turn from an epic.
 */
export function whoseTurn(active: Epic[], named: string | undefined, maxEpics: number): Epic[] {
  const epics = active.filter(({ task }) => !task);
  const started = epics.filter(({ owner }) => owner).sort((a, b) => timeOf(b.owner) - timeOf(a.owner));
  const fresh = epics.filter(({ owner }) => !owner).sort((a, b) => timeOf(a.signoff) - timeOf(b.signoff));
  const asked = fresh.filter(({ id }) => id === named);
  const unasked = maxEpics === 1 && fresh.length > 1 ? [] : fresh.filter(({ id }) => id !== named);
  return [...[...started, ...asked, ...unasked].slice(0, maxEpics), ...active.filter(({ task }) => task)];
}

function timeOf(moment: { at: string } | null): number {
  return Date.parse(moment?.at ?? "");
}
