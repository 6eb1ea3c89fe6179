import type { ExitKind } from "../epic/model/events.js";
import { type Epic, known } from "../epic/model/state.js";
import type { Exit } from "./loop/loop.js";

/** How a drive, or a remote worker, ended. */
export interface Driven extends Exit {
  epic?: Epic;
  /** With the exit `no-op`: another driver is live. */
  otherDriver?: true;
  /** With the exit `error`. */
  error?: unknown;
  /** When the usage limit that parked it resets. */
  retryAt?: string | null;
  /** If it served more than one epic: how it ended on each. The other fields are those of the gravest. */
  each?: Driven[];
}

const GRAVEST_FIRST: ExitKind[] = ["error", "taken-over", "bloat-handoff", "refresh-park", "parked", "no-op"];

export function together(each: Driven[]): Driven {
  const [gravest] = each.toSorted((a, b) => GRAVEST_FIRST.indexOf(a.exit) - GRAVEST_FIRST.indexOf(b.exit));
  return { ...known(gravest, "an exit"), ...(each.length > 1 && { each }) };
}
