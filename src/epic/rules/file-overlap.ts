import picomatch from "picomatch";
import type { Ticket } from "../model/state.js";

/** The globs that a ticket is expected to touch. None means that they are unknown. */
export function filesOf(ticket: Ticket): string[] {
  return [...ticket.record.files, ...ticket.plannedFiles];
}

interface Pattern {
  glob: string;
  /** The part before any wildcard, with a slash at its end. */
  root: string;
  isGlob: boolean;
}

export function patternsOf(ticket: Ticket): Pattern[] {
  return filesOf(ticket).map((glob) => {
    const { base, isGlob } = picomatch.scan(glob);
    return { glob, isGlob, root: base === "" || base === "." ? "" : base.replace(/\/*$/, "/") };
  });
}

/** Errs toward yes: two globs under one folder overlap, and a bare name may be a folder. */
function meet(a: Pattern, b: Pattern): boolean {
  if (a.root.length > b.root.length) return meet(b, a);
  if (!b.root.startsWith(a.root)) return false;
  if (!a.isGlob || b.isGlob || a.root === b.root) return true;
  return !/\.\w+$/.test(b.glob) || picomatch.isMatch(b.root.slice(0, -1), a.glob, { dot: true });
}

export function overlap(ours: Pattern[], theirs: Pattern[]): boolean {
  return ours.some((a) => theirs.some((b) => meet(a, b)));
}
