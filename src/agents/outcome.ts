import { stripVTControlCharacters } from "node:util";
import { Scrubber } from "../workers/scrubber.js";
import type { ProcessEnd } from "../workers/supervise.js";
import type { AgentOutcome, RunCost } from "./contract.js";
import { NO_USAGE, type Report } from "./parse-result.js";

const QUOTED_CHARACTERS = 2000;

/** Weighs what an agent said against how its process ended. A result counts, unless it is `done` from one that crashed. */
export function outcomeOf(ending: ProcessEnd, report: Report | undefined): AgentOutcome {
  const usage = report?.usage ?? NO_USAGE;
  if (report?.kind === "result") {
    const crashed = ending.kind === "crashed" || ending.kind === "environment";
    if (!crashed || report.result.status !== "done") return report;
  }
  if (ending.kind === "stopped" || ending.kind === "environment") return { ...ending, usage };
  if (report && report.kind !== "result" && ending.kind !== "overdue") {
    return { ...report, error: new Scrubber(process.env).scrub(report.error).slice(0, QUOTED_CHARACTERS) };
  }
  const cause = "cause" in ending ? ending.cause : "ended without a result";
  const printed = lastWordsOf(ending);
  return { kind: "failed", error: `The agent ${cause}.${printed && ` Its last output:\n${printed}`}`, usage };
}

/** For an agent that ended before it had read the ticket, so that the cause is an old version or its own settings. */
export function failedToStart(name: string, ending: { cause?: string; tail: string }, usage: RunCost): AgentOutcome {
  const error = `${name} ${ending.cause ?? "exited"} as it started. Update it, or correct its settings.`;
  return { kind: "environment", error: `${error}\n${lastWordsOf(ending)}`.trim(), usage };
}

function lastWordsOf({ tail }: { tail: string }): string {
  return stripVTControlCharacters(tail.slice(-QUOTED_CHARACTERS)).trim();
}
