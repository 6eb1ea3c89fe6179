import type { WorkerProcess } from "./contract.js";
import type { LiveProcess } from "./process-table.js";

/** The mark is in the variable's name, so that under a Drover within a Drover a process carries both marks. */
export function markVariable(mark: string): string {
  return `DROVER_MARK_${mark}`;
}

/**
 * The processes that provably descend from a worker. `known` are those already proven, which may since have lost
 * their parents. An id alone proves nothing: the worker's session counts only while a proven process is in it,
 * or if the caller saw the worker hold that id just now.
 */
export function familyOf(
  worker: WorkerProcess,
  running: readonly LiveProcess[],
  known: readonly LiveProcess[],
  justSeen: boolean,
): LiveProcess[] {
  const born = Number(worker.startTime);
  const younger = running.filter(({ started }) => started >= born);
  const starts = new Map([[worker.pid, born], ...known.map(({ pid, started }) => [pid, started] as const)]);
  const variable = markVariable(worker.mark);
  const family = new Set(younger.filter((one) => starts.get(one.pid) === one.started || one.hasVariable(variable)));

  const inSession = younger.filter(({ leader }) => leader === worker.pid);
  const reused = running.some(({ pid, started }) => pid === worker.pid && started !== born);
  if (!reused && (justSeen || inSession.some((one) => family.has(one)))) {
    for (const one of inSession) family.add(one);
  }
  // A set's iteration reaches what is added during it, so this finds every generation.
  for (const { pid } of family) {
    for (const one of younger) if (one.parent === pid || one.leader === pid) family.add(one);
  }
  return [...family];
}
