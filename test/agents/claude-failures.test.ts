import { expect, test } from "vitest";
import { claudeAgent } from "../../src/agents/claude/agent.js";
import { claudeEvent, claudeTranscript } from "../../src/agents/claude/transcript.js";

function transcriptOf(events: object[], usdLeft?: number) {
  const transcript = claudeTranscript({ role: "implement", model: "m", usdLeft } as never);
  for (const event of events) transcript.add(claudeEvent.parse(event));
  return transcript;
}

test.each([
  ["overloaded", "capacity"],
  ["rate_limit", "capacity"],
  ["server_error", "capacity"],
  ["cloud_credential_error", "environment"],
  ["account_on_hold", "environment"],
  ["verification_required", "environment"],
  ["oauth_org_not_allowed", "environment"],
  ["authentication_failed", "environment"],
  ["billing_error", "environment"],
  ["model_not_found", "environment"],
  ["invalid_request", "failed"],
  ["max_output_tokens", "failed"],
  ["unknown", "failed"],
])("the error %s, with no HTTP status, is of the kind %s", (error, kind) => {
  const transcript = transcriptOf([
    { type: "assistant", error, message: { id: "1" } },
    { type: "result", subtype: "success", is_error: true, result: "No." },
  ]);
  expect(transcript.report()).toMatchObject(kind === "capacity" ? { result: { status: kind } } : { kind });
});

test("only the budget's own cap, with no result, counts as a stop", () => {
  const atCap = { type: "result", subtype: "error_max_budget_usd", is_error: true, total_cost_usd: 2 };
  const answered = transcriptOf([{ ...atCap, structured_output: { status: "done" } }], 2);
  expect([2, 5, undefined].map((usdLeft) => transcriptOf([atCap], usdLeft).isCapped?.())).toEqual([true, false, false]);
  expect([answered.isCapped?.(), answered.report()?.kind]).toEqual([false, "result"]);
});

test.each(["BEDROCK", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "MANTLE", "GATEWAY"])(
  "CLAUDE_CODE_USE_%s pays before a key does, unless the subscription is asked for",
  (provider) => {
    const own = { [`CLAUDE_CODE_USE_${provider}`]: "1", ANTHROPIC_API_KEY: "a key" };
    expect(claudeAgent({}, own).payer).toContain(`CLAUDE_CODE_USE_${provider} selects`);
    expect(claudeAgent({ auth: "subscription" }, own).payer).toContain("logged in");
  },
);
