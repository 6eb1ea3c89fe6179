import { z } from "zod";
import { MODES, PROCESSES } from "../modes.js";
import { FLAGS, VERDICTS } from "./contract.js";
import type { Role } from "./roles.js";

const REVIEWERS: readonly Role[] = ["spec-review", "plan-review", "review", "check", "epic-review", "coherence"];

const texts = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).optional().describe(description);

const decision = z.object({
  text: z.string().min(1).describe("The decision, in a sentence that later tickets can follow."),
  supersedes: texts("The ids of the decisions in the canon that it replaces."),
  affects: texts("The ids of the tickets that it bears on."),
});

const draftTicket = z.object({
  id: z.string().min(1).describe("A short id, such as T1."),
  title: z.string().min(1),
  description: z.string().optional(),
  blockedBy: texts("The ids of the tickets that must be merged first."),
  files: texts("The paths or globs that it is expected to touch."),
  process: z.enum(PROCESSES).optional().describe("How much process its size and risk call for."),
  acceptance: texts("How to tell that it is done."),
});

const EXTRA_FIELDS: Partial<Record<Role, z.ZodRawShape>> = {
  assess: { mode: z.enum(MODES).optional() },
  plan: {
    files: texts("The paths or globs that the plan will touch."),
    needsCapable: z.boolean().optional().describe("True if delivery needs the capable tier."),
  },
  coherence: {
    verdict: z.enum(VERDICTS).optional().describe("Required when the status is done or findings."),
    flags: z.array(z.enum(FLAGS)).optional(),
    decisions: z.array(decision).optional(),
    affects: texts("The ids of the unmerged tickets that the verdict bears on."),
  },
  decompose: { tickets: z.array(draftTicket).optional().describe("Required when the status is done.") },
};

function statusesOf(role: Role): string[] {
  const own = REVIEWERS.includes(role) ? ["findings"] : role === "implement" ? ["already-done"] : [];
  return ["done", ...own, "questions", "demote", "blocked"];
}

/** What a model is asked for. Usage and capacity are not for it to say: the program that runs it reports those. */
function answerSchema(role: Role): z.ZodObject {
  return z.object({
    status: z.enum(statusesOf(role)),
    summary: z
      .string()
      .optional()
      .describe("What was done or found. With blocked or demote: why. With already-done: the evidence."),
    findings: texts("What must be fixed, one item each."),
    questions: texts("What only a person can decide, one item each."),
    concerns: texts("What reviewers and the person who merges should know, one item each. Usually there are none."),
    ...EXTRA_FIELDS[role],
  });
}

const amount = z.number().nonnegative().optional();

export const usageSchema = z.object({ inputTokens: amount, outputTokens: amount, usd: amount });

/** What a command agent writes to `DROVER_RESULT`. */
export function resultSchema(role: Role): z.ZodObject {
  return answerSchema(role).extend({
    status: z.enum([...statusesOf(role), "capacity"]),
    retryAt: z.string().optional().describe("With capacity: when the limit resets, in ISO 8601."),
    usage: usageSchema.optional(),
  });
}

/** Model providers refuse conditions at the top of a schema, so these are checked beside it. */
export function requiredField(role: Role): { field: string; statuses: string[] } | undefined {
  if (role === "coherence") return { field: "verdict", statuses: ["done", "findings"] };
  return role === "decompose" ? { field: "tickets", statuses: ["done"] } : undefined;
}

/** The file that `DROVER_SCHEMA` names. */
export function resultJsonSchema(role: Role): object {
  const schema = z.toJSONSchema(resultSchema(role), { io: "input", target: "draft-7" });
  const rule = requiredField(role);
  if (!rule) return schema;
  const otherStatus = { properties: { status: { not: { enum: rule.statuses } } } };
  return { ...schema, anyOf: [{ required: [rule.field] }, otherStatus] };
}

export function answerJsonSchema(role: Role): object {
  const { $schema: _, ...schema } = z.toJSONSchema(answerSchema(role));
  return schema;
}

/** OpenAI's strict mode wants every property required, so an optional one may be null instead. */
export function strictAnswerJsonSchema(role: Role): object {
  const { $schema: _, ...schema } = z.toJSONSchema(answerSchema(role), {
    override({ jsonSchema }): void {
      const { properties, required = [] } = jsonSchema;
      if (!properties) return;
      for (const [name, property] of Object.entries(properties)) {
        if (!required.includes(name)) properties[name] = { anyOf: [property as typeof jsonSchema, { type: "null" }] };
      }
      jsonSchema.required = Object.keys(properties);
    },
  });
  return schema;
}
