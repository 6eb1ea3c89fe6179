import { isoTime, systemClock } from "../clock.js";
import { Scrubber } from "../workers/scrubber.js";
import type { RunCost } from "./contract.js";
import type { Report } from "./parse-result.js";
import { resetTimeIn } from "./reset-time.js";

const QUOTED_CHARACTERS = 1000;

/** An agent's error often has no status, and then its words are all that tells the kinds apart. */
const UNAVAILABLE =
  /(usage|rate)[ _-]limit|hit your (\w+ )?limit|too many requests|resource[ _]exhausted|status:? (429|5\d\d)|high demand|at capacity|overloaded|service unavailable|bad gateway|internal server error|^connection (failed|error)|(cannot|unable to) connect|fetch failed|^stream disconnected|^error while reading|timed out/i;
const NO_CREDIT =
  /quota exceeded|insufficient[ _](quota|balance|credits)|out of credits|credit balance is too low|spend cap|upgrade to plus|status:? 402/i;
const LOGGED_OUT =
  /status:? 40[13]|(sign|log) in again|not (logged|signed) in|missing environment variable|unauthori[sz]ed|(invalid|incorrect) (x-)?api[ _-]key|api key (is )?(not valid|missing|expired)/i;
const NO_MODEL = /status:? 404|model[ _]not[ _]found|model is not supported/i;

export interface Caller {
  name: string;
  model: string;
  /** How to log it in. */
  login: string;
}

/** What an agent's own error means. It must never be given the words of a model or a tool. */
export function providerError(
  { name, model, login }: Caller,
  { message, status }: { message: string; status?: number | undefined },
  usage: RunCost,
): Report {
  const said = status ? `${message} (status ${status})` : message;
  const cannotRun = (remedy: string): Report => ({
    kind: "environment",
    error: `${name} cannot run. ${remedy} It said: ${message}`,
    usage,
  });
  const unavailable = (): Report => atCapacity(message, resetTimeIn(message, systemClock.now()), usage);
  if (status === 429) return unavailable();
  if (NO_CREDIT.test(said) && !/try again|retry/i.test(said)) return cannotRun("Add credit to its account.");
  if (LOGGED_OUT.test(said)) return cannotRun(login);
  if (NO_MODEL.test(said)) return cannotRun(`Check the model "${model}" in drover.yaml.`);
  return UNAVAILABLE.test(said) ? unavailable() : { kind: "failed", error: `${name} failed: ${message}`, usage };
}

export function atCapacity(message: string, resetMs: number | undefined, usage: RunCost): Report {
  const summary = new Scrubber(process.env).scrub(message).slice(0, QUOTED_CHARACTERS);
  const known = resetMs !== undefined && !Number.isNaN(new Date(resetMs).getTime());
  const reset = known ? { retryAt: isoTime(resetMs) } : {};
  return { kind: "result", result: { status: "capacity", summary, findings: [], questions: [], ...reset }, usage };
}
