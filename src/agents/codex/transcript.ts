import { z } from "zod";
import type { Assignment } from "../contract.js";
import { NO_USAGE, parseResult, type Report } from "../parse-result.js";
import { providerError } from "../provider-errors.js";
import type { Transcript } from "../vendor-cli.js";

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

const CODEX = { name: "Codex", login: "Run `codex login`, or set a valid CODEX_API_KEY." };

export function codexTranscript({ role, model }: Assignment): Transcript<z.infer<typeof codexEvent>> {
  let usage = NO_USAGE;
  let lastMessage: string | undefined;
  let report: Report | undefined;

  return {
    usage: () => usage,
    report: () => report,
    add(event): void {
      if (event.type === "item.completed") lastMessage = event.item.text;
      else if (event.type === "turn.failed") report = providerError({ ...CODEX, model }, event.error, usage);
      else {
        if (event.usage) usage = { tokens: event.usage.input_tokens + event.usage.output_tokens, usd: null };
        report = lastMessage
          ? parseResult(role, lastMessage)
          : { kind: "failed", error: "Codex ended without a structured result.", usage };
      }
    },
  };
}
