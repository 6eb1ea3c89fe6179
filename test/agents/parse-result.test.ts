import { expect, test } from "vitest";
import { z } from "zod";
import { parseResult } from "../../src/agents/parse-result.js";
import { resultJsonSchema, strictAnswerJsonSchema } from "../../src/agents/result-schema.js";
import { ROLES, type Role } from "../../src/agents/roles.js";

const parse = (role: Role, value: unknown) => parseResult(role, JSON.stringify(value));

test.each(ROLES)("the smallest answer to %s fits both its schema and Drover's reading", (role) => {
  const extra = { coherence: { verdict: "ALIGNED" }, decompose: { tickets: [{ id: "T1", title: "One" }] } }[role];
  const answer = { status: "done", ...extra };
  expect(z.fromJSONSchema(resultJsonSchema(role)).safeParse(answer).success).toBe(true);
  expect(parse(role, answer)).toMatchObject({ result: { status: "done", summary: "", findings: [], questions: [] } });
});

test.each(ROLES)("the strict schema of %s requires every property and allows no other", (role) => {
  const objects = [];
  JSON.stringify(strictAnswerJsonSchema(role), (_, node) => {
    if (node?.type === "object") objects.push(node);
    return node;
  });
  expect(objects.length).toBeGreaterThan(0);
  for (const node of objects) {
    expect(node).toMatchObject({ required: Object.keys(node.properties), additionalProperties: false });
  }
});

test("nulls and other roles' fields are dropped, and lists are filled in", () => {
  const tickets = [{ id: "T1", title: "One", files: null }];
  expect(parse("decompose", { status: "done", summary: null, verdict: "ALIGNED", tickets }).result).toEqual({
    status: "done",
    summary: "",
    findings: [],
    questions: [],
    tickets: [{ id: "T1", title: "One", description: "", blockedBy: [], files: [], acceptance: [] }],
  });
});

test.each([
  ["implement", { status: "findings" }, "status: Invalid option"],
  ["review", { status: "findings", findings: [{ line: 1 }] }, "findings.0: Invalid input"],
  ["review", [], "the whole: Invalid input"],
  ["review", null, "the whole: Invalid input"],
  ["review", { status: "done", usage: { usd: -1 } }, "usage.usd"],
  ["coherence", { status: "findings" }, 'has no "verdict"'],
  ["decompose", { status: "done", tickets: [] }, 'has no "tickets"'],
])("%s may not answer %j", (role, value, fault) => {
  expect(parse(role, value)).toMatchObject({ kind: "failed", error: expect.stringContaining(fault) });
});

test("a result that does not fit has still cost what it says", () => {
  const usage = { inputTokens: 5, outputTokens: 2, usd: 0.5 };
  expect(parse("fix", { status: "fine", usage })).toMatchObject({ kind: "failed", usage: { tokens: 7, usd: 0.5 } });
});

test("a reset time is given in UTC, and one that cannot be read is unknown", () => {
  const retryAt = (text: string) => parse("coherence", { status: "capacity", retryAt: text }).result.retryAt;
  expect(["2030-01-01T12:00:00+02:00", "in 5"].map(retryAt)).toEqual(["2030-01-01T10:00:00.000Z", undefined]);
});

test("long texts are cut, and deep nesting is refused", () => {
  expect(parse("fix", { status: "done", summary: "x".repeat(100_000) }).result.summary).toHaveLength(16_001);
  expect(parseResult("fix", "[".repeat(200_000) + "]".repeat(200_000))).toMatchObject({ kind: "failed" });
});
