import { stripVTControlCharacters } from "node:util";
import { Scrubber } from "../workers/scrubber.js";
import type { ProcessEnd } from "../workers/supervise.js";
import type { AgentOutcome } from "./contract.js";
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
  const printed = stripVTControlCharacters(ending.tail.slice(-QUOTED_CHARACTERS)).trim();
  return { kind: "failed", error: `The agent ${cause}.${printed && ` Its last output:\n${printed}`}`, usage };
}
