import { short } from "../../src/epic/model/names.js";
import { describe, ticketIn } from "../../src/epic/views/describe-event.js";
import type { Landing } from "./remote.js";
import { DAWN } from "./time.js";

export interface Happening {
  at: number;
  who: string;
  what: string | Landing;
}

/** What happened, a line at a time: the seconds since the start, who did it, and what. */
export function transcriptOf(happenings: Happening[]): string {
  return happenings
    .flatMap(({ at, who, what }) =>
      (typeof what === "string" ? [what] : linesOf(what)).map(
        (line) => `${((at - DAWN) / 1000).toFixed(2).padStart(9)}  ${who.padEnd(10)} ${line.replaceAll("\n", " ")}`,
      ),
    )
    .join("\n");
}

function linesOf({ record, moves }: Landing): string[] {
  const events = record?.entry.events.flatMap((event) => {
    const line = describe(event);
    return line ? [`${ticketIn(event) ?? record.epic}: ${line}`] : [];
  });
  return [...(events ?? []), ...moves.map(({ branch, to }) => `${branch} → ${to ? short(to) : "deleted"}`)];
}
