import { z } from "zod";
import type { Assignment, RunCost } from "../contract.js";
import { parseResult, type Report } from "../parse-result.js";
import { atCapacity } from "../provider-errors.js";
import type { Transcript } from "../vendor-cli.js";

const AT_CAP = "error_max_budget_usd";

/** The kinds of error are those of `SDKAssistantMessageError`, in Claude's agent SDK. Any other fails the attempt. */
const UNAVAILABLE = ["rate_limit", "overloaded", "server_error"];
const ACCOUNT_REMEDIES = new Map([
  ["cloud_credential_error", "Renew the credentials for its cloud provider."],
  ["account_on_hold", "Its account is on hold: take that up with Anthropic, or use another."],
  ["verification_required", "Complete the verification that its account asks for."],
  ["oauth_org_not_allowed", "Log it in to an organisation that may use it, or set ANTHROPIC_API_KEY."],
]);

const count = z.number().catch(0);

const messageTokens = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .transform((counts) => sum(Object.values(counts)))
  .catch(0);

const modelTokens = z
  .object({ inputTokens: count, outputTokens: count, cacheReadInputTokens: count, cacheCreationInputTokens: count })
  .transform((counts) => sum(Object.values(counts)));

const resultEvent = z.object({
  type: z.literal("result"),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().nullish(),
  errors: z.array(z.string()).catch([]),
  structured_output: z.unknown().optional(),
  api_error_status: z.number().nullish(),
  total_cost_usd: count,
  modelUsage: z.record(z.string(), modelTokens).catch({}),
});

export const claudeEvent = z.discriminatedUnion("type", [
  resultEvent,
  z.object({
    type: z.literal("assistant"),
    error: z.string().nullish(),
    message: z.object({ id: z.string(), usage: messageTokens }),
  }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
]);

/** Only the CLI's own fields are read for errors, never what the model or a tool said. */
export function claudeTranscript({ role, model, usdLeft }: Assignment): Transcript<z.infer<typeof claudeEvent>> {
  let usage: RunCost = { tokens: 0, usd: 0 };
  let lastMessage: string | undefined;
  let errorKind = "";
  let resetMs: number | undefined;
  let report: Report | undefined;
  let isCapped = false;

  function conclude(event: z.infer<typeof resultEvent>): Report {
    const succeeded = !event.is_error && event.subtype === "success";
    if (event.structured_output && (succeeded || event.subtype === AT_CAP)) {
      return parseResult(role, JSON.stringify(event.structured_output));
    }
    if (succeeded) return { kind: "failed", error: "Claude Code ended without a structured result.", usage };
    const message = event.result || event.errors.join("; ") || event.subtype;
    const status = event.api_error_status ?? 0;
    const spendLimit = status === 400 && /reached your specified .*usage limits/i.test(message);
    const isUnavailable = UNAVAILABLE.includes(errorKind) || status === 429 || status >= 500 || spendLimit;
    if (isUnavailable) return atCapacity(message, resetMs, usage);
    const remedy = remedyFor(errorKind, status, model);
    if (remedy) return { kind: "environment", error: `Claude Code cannot run. ${remedy} It said: ${message}`, usage };
    return { kind: "failed", error: `Claude Code failed: ${message}`, usage };
  }

  return {
    usage: () => usage,
    report: () => report,
    isCapped: () => isCapped,
    add(event): void {
      if (event.type === "assistant") {
        errorKind = event.error ?? "";
        // One message arrives as an event for each of its blocks, each with the same usage.
        if (event.message.id !== lastMessage) usage = { ...usage, tokens: usage.tokens + event.message.usage };
        lastMessage = event.message.id;
      } else if (event.type === "rate_limit_event") {
        const { status, resetsAt } = event.rate_limit_info;
        resetMs = status === "rejected" && resetsAt ? resetsAt * 1000 : undefined;
      } else {
        usage = { tokens: sum(Object.values(event.modelUsage)) || usage.tokens, usd: event.total_cost_usd };
        report = conclude(event);
        // A lower cap in `run` is the operator's own, and reaching that is a failure.
        isCapped =
          event.subtype === AT_CAP && report.kind !== "result" && event.total_cost_usd >= (usdLeft ?? Infinity);
      }
    },
  };
}

function remedyFor(errorKind: string, status: number, model: string): string | undefined {
  if (ACCOUNT_REMEDIES.has(errorKind)) return ACCOUNT_REMEDIES.get(errorKind);
  if (errorKind === "billing_error" || status === 402) return "Add credit to its account.";
  if (errorKind === "model_not_found" || status === 404) return `Check the model "${model}" in drover.yaml.`;
  const refused = errorKind === "authentication_failed" || status === 401 || status === 403;
  return refused ? "Run `claude auth login`, or set a valid ANTHROPIC_API_KEY." : undefined;
}

function sum(counts: number[]): number {
  return counts.reduce((total, one) => total + one, 0);
}
