import { expect, test } from "vitest";
import type { Assignment } from "../../src/agents/contract.js";
import { openAgent } from "../../src/agents/open.js";
import { supervised } from "../support/supervision.js";

const models = { frontier: "f", capable: "c", standard: "s", fast: "q" };
const assignment: Assignment = { role: "review", epic: "E1", ticket: "T1", tier: "capable", model: "c", prompt: "Go." };
const say = (result: object) => `echo '${JSON.stringify(result)}' > "$DROVER_RESULT"`;
const run = (script: string, supervision = supervised(), changes: Partial<Assignment> = {}) =>
  openAgent({ kind: "command", run: ["sh", "-c", script], models }).run({ ...assignment, ...changes }, supervision);

test("the agent gets its assignment in variables, its schema in a file, and a long prompt whole", async () => {
  const supervision = supervised();
  const prompt = "Déjà vu 🐑\n".repeat(100_000);
  const script = `env > env; cat /dev/stdin > prompt; cp "$DROVER_SCHEMA" schema; ${say({ status: "done" })}`;
  const outcome = await run(script, supervision, { role: "plan", ticket: null, prompt, artifactPath: "/a/plan.md" });

  expect(outcome).toMatchObject({ kind: "result", usage: { tokens: 0, usd: null } });
  expect(supervision.read("prompt") === prompt).toBe(true);
  expect(JSON.parse(supervision.read("schema"))).toMatchObject({ properties: { needsCapable: { type: "boolean" } } });
  const expected = ["ROLE=plan", "EPIC=E1", "TICKET=", "TIER=capable", "MODEL=c", "ARTIFACT=/a/plan.md", "WORKER=1"];
  expect(supervision.read("env").split("\n")).toEqual(expect.arrayContaining(expected.map((v) => `DROVER_${v}`)));
});

test("an agent that lingers after its result is stopped, and the result counts", async () => {
  expect(await run(`${say({ status: "done" })}; sleep 600`)).toMatchObject({ result: { status: "done" } });
});

test("a result that was written before the signal counts", async () => {
  const supervision = supervised();
  const outcome = run(`${say({ status: "done" })}; touch said; sleep 600`, supervision);
  await supervision.waitFor("said");
  supervision.abort();
  expect(await outcome).toMatchObject({ result: { status: "done" } });
});

test("a crash voids done, but not capacity", async () => {
  expect(await run(`${say({ status: "done" })}; echo oops; exit 3`)).toMatchObject({
    kind: "failed",
    error: "The agent exited with code 3. Its last output:\noops",
  });
  expect(await run(`${say({ status: "capacity" })}; exit 1`)).toMatchObject({ result: { status: "capacity" } });
});

test("an earlier worker's result does not pass for the next one's", async () => {
  const supervision = supervised();
  await run(say({ status: "done" }), supervision);
  expect(await run("true", supervision)).toMatchObject({ kind: "failed", error: "The agent ended without a result." });
});

test("a result with a byte-order mark and CRLF reads as a clean one", async () => {
  const script = String.raw`printf '\357\273\277\r\n{"status":"done"}\r\n' > "$DROVER_RESULT"`;
  expect(await run(script)).toMatchObject({ result: { status: "done" } });
});

test.each([
  ['echo done > "$DROVER_RESULT"', "is not JSON"],
  ['mkfifo "$DROVER_RESULT"', "is not a plain file"],
  ['mkdir "$DROVER_RESULT"', "is not a plain file"],
  [`echo '{"status":"done"}' > r; ln -s "$PWD/r" "$DROVER_RESULT"`, "cannot be read"],
  ['head -c 2000000 /dev/zero > "$DROVER_RESULT"', "is larger than 1 MiB"],
  ["no-such-tool", "exited with code 127"],
])("`%s` is a failed attempt", async (script, fault) => {
  expect(await run(script)).toMatchObject({ kind: "failed", error: expect.stringContaining(fault) });
});

test("silence is a stall, unless files change", async () => {
  expect(await run("sleep 600", supervised({ stallAfterMs: 300 }))).toMatchObject({
    kind: "failed",
    error: "The agent stalled: no output and no file change for 300ms (stallAfter).",
  });
  const busy = (sign: string) => `mkdir -p a/b; while :; do ${sign}; sleep 0.05; done`;
  const limits = { stallAfterMs: 1500, timeoutMs: 3500 };
  const outcomes = await Promise.all(["echo >> a/b/c", "echo"].map((sign) => run(busy(sign), supervised(limits))));
  for (const outcome of outcomes) expect(outcome).toMatchObject({ error: expect.stringContaining("time limit") });
});
