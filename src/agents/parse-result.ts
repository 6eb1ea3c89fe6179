import { isoTime } from "../clock.js";
import { messageOf } from "../errors.js";
import { Scrubber } from "../workers/scrubber.js";
import type { AgentResult, RunCost } from "./contract.js";
import { perRole } from "./per-role.js";
import { requiredField, resultSchema, usageSchema } from "./result-schema.js";
import type { Role } from "./roles.js";

export const RESULT_LIMIT_BYTES = 1024 * 1024;
const TEXT_CHARACTERS = 16_000;
const REPORTED_FAULTS = 5;

export const NO_USAGE: RunCost = { tokens: 0, usd: null };

/** What an agent said, before Drover weighs it against how its process ended. */
export type Report = { usage: RunCost } & (
  | { kind: "result"; result: AgentResult }
  | { kind: "failed" | "environment"; error: string }
);

const schemaOf = perRole(resultSchema);

/** Reads an agent's JSON. A null is a field left out, and fields that the role does not have are dropped. */
export function parseResult(role: Role, json: string, secrets?: readonly string[]): Report {
  if (Buffer.byteLength(json) > RESULT_LIMIT_BYTES) return badResult("is larger than 1 MiB");
  const scrubber = new Scrubber(process.env, secrets);
  let value: { usage?: unknown } | undefined;
  try {
    value = JSON.parse(json, (_, item) => (typeof item === "string" ? cut(scrubber.scrub(item)) : (item ?? undefined)));
  } catch (error) {
    return badResult(`is not JSON (${syntaxFault(error)})`);
  }
  const { inputTokens = 0, outputTokens = 0, usd = null } = usageSchema.safeParse(value?.usage).data ?? {};
  const usage = { tokens: inputTokens + outputTokens, usd };

  const parsed = schemaOf(role).safeParse(value);
  if (!parsed.success) {
    const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the whole"}: ${message}`);
    return badResult(`does not fit the schema of ${role} (${faults.slice(0, REPORTED_FAULTS).join("; ")})`, usage);
  }
  const rule = requiredField(role);
  const given = rule && parsed.data[rule.field];
  if (rule?.statuses.includes(String(parsed.data.status)) && [given ?? []].flat().length === 0) {
    return badResult(`has no "${rule.field}", which ${role} must give`, usage);
  }
  return { kind: "result", result: complete(role, parsed.data), usage };
}

export function badResult(fault: string, usage: RunCost = NO_USAGE): Report {
  return { kind: "failed", error: `The agent's result ${fault}.`, usage };
}

/** V8 quotes a piece of the text, and a piece of a secret cannot be scrubbed. */
function syntaxFault(error: unknown): string {
  return messageOf(error).replace(/,? ?(\.\.\.)?".*$/s, "") || "it does not parse";
}

function cut(text: string): string {
  return text.length > TEXT_CHARACTERS ? `${text.slice(0, TEXT_CHARACTERS).replace(/[\uD800-\uDBFF]$/, "")}…` : text;
}

function complete(role: Role, { usage: _, retryAt, ...fields }: Record<string, unknown>): AgentResult {
  const given = fields as Partial<AgentResult> & Pick<AgentResult, "status">;
  const result: AgentResult = { summary: "", findings: [], questions: [], ...given };
  if (given.concerns) result.concerns = given.concerns.map((text) => text.trim()).filter(Boolean);
  // A reset time that cannot be read is only unknown: the limit itself is still true.
  const resetMs = Date.parse(String(retryAt));
  if (/^\d{4}-/.test(String(retryAt)) && !Number.isNaN(resetMs)) result.retryAt = isoTime(resetMs);
  if (role === "plan") result.files ??= [];
  if (role === "coherence") {
    result.flags ??= [];
    result.affects ??= [];
    result.decisions = (given.decisions ?? []).map(({ text, supersedes = [], affects = [] }) => ({
      text,
      supersedes,
      affects,
    }));
  }
  if (role === "decompose") {
    result.tickets = (given.tickets ?? []).map(
      ({ id, title, description = "", blockedBy = [], files = [], acceptance = [], process }) => ({
        id,
        title,
        description,
        blockedBy,
        files,
        acceptance,
        ...(process && { process }),
      }),
    );
  }
  return result;
}
