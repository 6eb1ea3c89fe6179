import { expect, test } from "vitest";
import { codexTranscript } from "../../src/agents/codex/transcript.js";

test.each([
  ["Error while reading the server response: error decoding response body", "capacity"],
  ["Connection failed: error sending request", "capacity"],
  ["exceeded retry limit, last status: 429 Too Many Requests", "capacity"],
  ["You've hit your usage limit. Upgrade to Plus to continue using Codex, or try again later.", "capacity"],
  ["Your workspace is out of credits. Add credits to continue.", "environment"],
  ["Codex ran out of room in the model's context window.", "failed"],
])("a turn that fails with %j is of the kind %s", (message, kind) => {
  const transcript = codexTranscript({ role: "implement", model: "m" } as never);
  transcript.add({ type: "turn.failed", error: { message } });
  expect(transcript.report()).toMatchObject(kind === "capacity" ? { result: { status: kind } } : { kind });
});
