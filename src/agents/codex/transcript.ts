import { z } from "zod";
import { systemClock } from "../../clock.js";
import type { Assignment } from "../contract.js";
import { NO_USAGE, parseResult, type Report } from "../parse-result.js";
import { atCapacity, type Transcript } from "../vendor-cli.js";
import { resetTimeIn } from "./reset-time.js";

export const codexEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("item.completed"),
    item: z.object({ type: z.literal("agent_message"), text: z.string() }),
  }),
  z.object({
    type: z.literal("turn.completed"),
    usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }).optional(),
  }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) }),
]);

/** A failed turn carries no code, so Codex's own message is all that tells its kinds apart. */
const UNAVAILABLE =
  /usage limit|rate limit|status:? (429|5\d\d)|high demand|at capacity|overloaded|^connection failed|^stream disconnected|^error while reading|timed out/i;
const NO_CREDIT = /quota exceeded|insufficient_quota|out of credits|spend cap|upgrade to plus|status:? 402/i;
const LOGGED_OUT = /status:? 40[13]|(sign|log) in again|not (logged|signed) in|missing environment variable/i;
const NO_MODEL = /status:? 404|model_not_found|model is not supported/i;

export function codexTranscript({ role, model }: Assignment): Transcript<z.infer<typeof codexEvent>> {
  let usage = NO_USAGE;
  let lastMessage: string | undefined;
  let report: Report | undefined;

  function failure(message: string): Report {
    const cannotRun = (remedy: string): Report => ({
      kind: "environment",
      error: `Codex cannot run. ${remedy} It said: ${message}`,
      usage,
    });
    if (NO_CREDIT.test(message) && !/try again/i.test(message)) return cannotRun("Add credit to its account.");
    if (LOGGED_OUT.test(message)) return cannotRun("Run `codex login`, or set a valid CODEX_API_KEY.");
    if (NO_MODEL.test(message)) return cannotRun(`Check the model "${model}" in drover.yaml.`);
    if (UNAVAILABLE.test(message)) return atCapacity(message, resetTimeIn(message, systemClock.now()), usage);
    return { kind: "failed", error: `Codex failed: ${message}`, usage };
  }

  return {
    usage: () => usage,
    report: () => report,
    add(event): void {
      if (event.type === "item.completed") lastMessage = event.item.text;
      else if (event.type === "turn.failed") report = failure(event.error.message);
      else {
        if (event.usage) usage = { tokens: event.usage.input_tokens + event.usage.output_tokens, usd: null };
        report = lastMessage
          ? parseResult(role, lastMessage)
          : { kind: "failed", error: "Codex ended without a structured result.", usage };
      }
    },
  };
}
