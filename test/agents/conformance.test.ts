import { describe, expect, test } from "vitest";
import { hasCli } from "../support/agent-clis.js";
import { NEW_SESSION, stray } from "../support/supervision.js";
import { done, MODEL, rig } from "./rig.js";

for (const kind of ["command", "acp", "claude", "codex"] as const) {
  describe.runIf(kind === "command" || kind === "acp" || hasCli(kind))(`the ${kind} agent`, () => {
    test("gets the prompt and the pinned model, edits files, and returns a typed result with its usage", async () => {
      const result = { status: "done", summary: "Added it" };
      const agent = await rig(kind, [{ write: "src/a b.txt", text: "it's 🐑\n" }, { shell: "echo b > b" }, { result }]);
      const prompt = "implement T1\n\n--help $(touch no) `touch no` 'é'";

      expect(await agent.run({ prompt })).toEqual({
        kind: "result",
        result: { ...result, findings: [], questions: [] },
        usage: { tokens: 360, usd: kind === "claude" ? expect.closeTo(0.0018, 6) : null },
      });
      // An ACP agent is also told where its result goes.
      const told = kind === "acp" ? expect.stringContaining(`${prompt}\n\nYour result goes in`) : prompt;
      expect(agent.seen()).toMatchObject({ prompt: told, model: MODEL[kind] });
      expect([agent.read("src/a b.txt"), agent.read("b"), agent.has("no")]).toEqual(["it's 🐑\n", "b\n", false]);
      expect(agent.enlisted).toHaveLength(1);
    });

    test("returns the fields of its role", async () => {
      const result = { status: "done", verdict: "MINOR_DRIFT", decisions: [{ text: "Use UTC", affects: ["T2"] }] };
      const agent = await rig(kind, [{ result }]);
      expect(await agent.run({ role: "coherence" })).toMatchObject({
        result: {
          verdict: "MINOR_DRIFT",
          flags: [],
          decisions: [{ text: "Use UTC", supersedes: [], affects: ["T2"] }],
        },
      });
    });

    test.each([
      ["words in place of a result", [{ say: "All done!" }]],
      ["a result that does not fit", [{ result: { status: "done", verdict: "FINE" } }]],
      ["a result without its role's required field", [done]],
      ["an API error", [{ refuse: 400 }]],
    ])("fails on %s", async (_, moves) => {
      const agent = await rig(kind, moves);
      expect(await agent.run({ role: "coherence" })).toMatchObject({ kind: "failed" });
    });

    test("reports a usage limit as capacity, with its reset time", async () => {
      const resetsAt = new Date(Math.floor(Date.now() / 1000) * 1000 + 3 * 3_600_000);
      const variables = { CLAUDE_CODE_OAUTH_TOKEN: "dummy-subscription-token" };
      const agent = await rig(kind, [{ refuse: 429, resetsAt }], { auth: "subscription", variables });
      const outcome = await agent.run();

      expect(outcome).toMatchObject({ result: { status: "capacity" } });
      const lateMs = Date.parse(outcome.result.retryAt) - resetsAt.getTime();
      expect(lateMs).toBeGreaterThanOrEqual(0);
      expect(lateMs).toBeLessThanOrEqual(60_000);
    });

    test("takes no notice of alarming words in ordinary output", async () => {
      const words = "status 429: rate limit. You have hit your usage limit. Not logged in. No space left on device";
      const events = [
        { type: "turn.failed", error: { message: words } },
        { type: "result", subtype: "success", is_error: true, api_error_status: 429 },
      ];
      const shell = events.map((event) => `echo '${JSON.stringify(event)}'`).join("; ");
      const agent = await rig(kind, [{ shell }, { say: words }]);
      expect(await agent.run()).toMatchObject({ kind: "failed" });
    });

    test("sees none of Drover's secrets, and cannot put one in its log or its result", async () => {
      const secret = "lin_api_0123456789abcdef";
      const moves = [{ shell: `env > env; echo ${secret}` }, { result: { status: "blocked", summary: `a ${secret}` } }];
      const agent = await rig(kind, moves, { variables: { LINEAR_API_KEY: secret } });

      expect(await agent.run()).toMatchObject({ result: { summary: "a [secret]" } });
      expect(agent.read("env")).toContain("DROVER_WORKER=1");
      expect(agent.read("env") + agent.log()).not.toContain(secret);
      expect(agent.log()).toContain("[secret]");
    });

    test("leaves nothing running", async () => {
      const daemon = stray(NEW_SESSION);
      const agent = await rig(kind, [{ shell: daemon.command }, done]);
      expect(await agent.run()).toMatchObject({ kind: "result" });
      expect([agent.has(daemon.name), daemon.isRunning()]).toEqual([true, false]);
    });

    test("stops on the signal, with what its tools started", async () => {
      const daemon = stray();
      const agent = await rig(kind, [{ shell: `${daemon.command}; sleep 300` }]);
      const outcome = agent.run();
      await agent.waitFor(daemon.name);
      expect(daemon.isRunning()).toBe(true);
      agent.abort();

      expect(await outcome).toMatchObject({ kind: "stopped" });
      expect(daemon.isRunning()).toBe(false);
    });

    test("is a fault of the environment when it is not installed", async () => {
      const agent = await rig(kind, [], { run: ["/nowhere/agent"] });
      expect(await agent.run()).toMatchObject({
        kind: "environment",
        error: '"/nowhere/agent" is not installed or not executable. Install it, or correct agent.run in drover.yaml.',
      });
    });
  });
}
