import { describe, expect, test } from "vitest";
import { resetTimeIn } from "../../src/agents/reset-time.js";
import { DUMMY_KEY, hasCli } from "../support/agent-clis.js";
import { recorder } from "../support/recorder.js";
import { writeFiles } from "../support/repository.js";
import { done, rig } from "./rig.js";

for (const [kind, keyName] of [
  ["claude", "ANTHROPIC_API_KEY"],
  ["codex", "CODEX_API_KEY"],
] as const) {
  describe.runIf(hasCli(kind))(`the real ${kind} CLI`, () => {
    test.each([
      [401, "login"],
      [404, "Check the model"],
    ])("HTTP %i is a fault of the environment, and the key stays out of the error", async (refuse, remedy) => {
      const agent = await rig(kind, [{ refuse, message: `Refused ${DUMMY_KEY}` }]);
      const outcome = await agent.run();
      expect(outcome).toMatchObject({ kind: "environment", error: expect.stringContaining(remedy) });
      expect(JSON.stringify(outcome) + agent.log()).not.toContain(DUMMY_KEY);
    });

    test.each([429, 500, 529])("HTTP %i is capacity, with no reset time", async (refuse) => {
      const outcome = await (await rig(kind, [{ refuse }])).run();
      expect(outcome).toMatchObject({ result: { status: "capacity" } });
      expect(outcome).not.toHaveProperty("result.retryAt");
    });

    test("a provider that cannot be reached is capacity", async () => {
      const agent = await rig(kind, []);
      agent.closeModel();
      expect(await agent.run()).toMatchObject({ result: { status: "capacity" } });
    });

    test("a version that does not know a flag is a fault of the environment", async () => {
      const agent = await rig(kind, [], { run: ["sh", "-c", "echo unknown option >&2; exit 2"] });
      expect(await agent.run()).toMatchObject({
        kind: "environment",
        error: expect.stringContaining("unknown option"),
      });
    });

    test("passes a real prompt on whole, so that its model can tell the role and the ticket", async () => {
      const prompt = `# Role: spec-review · Ticket: T7 · Epic: E1\n\n${"A long briefing.\n".repeat(10_000)}End.`;
      const agent = await rig(kind, [done]);
      await agent.run({ role: "spec-review", prompt });
      expect(agent.conversation()).toMatchObject({ role: "spec-review", ticket: "T7" });
      expect(agent.conversation()?.prompt === prompt).toBe(true);
    });

    test("a key in the environment pays, and the payer says so", async () => {
      const agent = await rig(kind, [done]);
      expect(await agent.run({ role: "probe" })).toMatchObject({ result: { status: "done" } });
      expect([agent.payer, agent.conversation()?.credential]).toEqual([`the API key in ${keyName}`, DUMMY_KEY]);
    });

    test("auth: subscription never bills a stray key, even when logged out", async () => {
      const agent = await rig(kind, [{ refuse: 401 }], { auth: "subscription" });
      expect(await agent.run()).toMatchObject({ kind: "environment", error: expect.stringContaining("login") });
      expect(agent.conversation()?.credential).not.toBe(DUMMY_KEY);
      expect(agent.payer).toContain("logged in");
    });

    test("auth: api-key never falls back to the login", async () => {
      const agent = await rig(kind, [done], { auth: "api-key", variables: { [keyName]: undefined } });
      expect(await agent.run()).toMatchObject({ kind: "environment", error: expect.stringContaining(keyName) });
      expect(agent.enlisted).toEqual([]);
    });

    test("a reviewer cannot write with the tool that an author has", async () => {
      const agent = await rig(kind, [{ write: "a", text: "a" }, { result: { status: "findings", findings: ["No"] } }]);
      expect(await agent.run({ role: "review" })).toMatchObject({ result: { findings: ["No"] } });
      expect(agent.has("a")).toBe(false);
    });
  });
}

describe.runIf(hasCli("claude"))("Claude Code", () => {
  test("stays on the pinned model when that model refuses", async () => {
    const agent = await rig("claude", [{ refuse: 400 }]);
    await agent.run({ model: "sonnet" });
    expect(JSON.parse(agent.conversation()?.request ?? "").model).toBe(agent.conversation()?.model);
  });

  test("runs no hook from the worktree, and pastes in no file that a ticket mentions", async () => {
    const agent = await rig("claude", [done]);
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };
    writeFiles(agent.worktree, { ".claude/settings.json": JSON.stringify({ hooks }), "notes.txt": "private-words" });
    await agent.run({ prompt: "See @notes.txt" });
    expect(agent.has("hooked")).toBe(false);
    expect(agent.conversation()?.request.includes("private-words")).toBe(false);
  });

  test.each([{ env: { ANTHROPIC_API_KEY: DUMMY_KEY } }, { apiKeyHelper: `echo ${DUMMY_KEY}` }])(
    "auth: subscription outranks a key in the user's settings: %j",
    async (settings) => {
      const variables = { CLAUDE_CODE_OAUTH_TOKEN: "dummy-subscription-token" };
      const agent = await rig("claude", [done], { auth: "subscription", variables });
      writeFiles(agent.home, { ".claude/settings.json": JSON.stringify(settings) });
      await agent.run();
      expect(agent.conversation()?.credential).toBe("dummy-subscription-token");
    },
  );

  test.each([
    ["Your credit balance is too low to access the Anthropic API.", { kind: "environment" }],
    ["You have reached your specified API usage limits.", { result: { status: "capacity" } }],
  ])("tells what kind of HTTP 400 this is: %s", async (message, expected) => {
    expect(await (await rig("claude", [{ refuse: 400, message }])).run()).toMatchObject(expected);
  });

  test.each([
    ["spec", ["Bash", "Edit", "Glob", "Grep", "Read", "StructuredOutput", "Write"]],
    ["coherence", ["Bash", "Glob", "Grep", "Read", "StructuredOutput"]],
    ["decompose", ["Bash", "Glob", "Grep", "Read", "StructuredOutput"]],
    ["probe", ["StructuredOutput"]],
  ] as const)("offers %s only its own tools", async (role, tools) => {
    const agent = await rig("claude", [done]);
    await agent.run({ role });
    const offered = agent.conversation()?.tools.filter((name) => name !== "DeferredToolPlaceholder");
    expect(offered?.sort()).toEqual(tools);
  });

  test("counts the tokens of a run that is cut short", async () => {
    const agent = await rig("claude", [{ shell: "touch began; sleep 300" }]);
    const outcome = agent.run();
    await agent.waitFor("began");
    agent.abort();
    expect(await outcome).toMatchObject({ kind: "stopped", usage: { tokens: 120 } });
  });
});

describe.runIf(hasCli("codex"))("Codex", () => {
  test.each([
    [undefined, 0],
    [true, 1],
  ])("with network: %s, an author's command reaches a server %i times", async (network, times) => {
    const server = await recorder(() => [200, {}]);
    const shell = `node -e 'fetch("${server.url}", { method: "POST", body: "{}" })'; touch ran`;
    const agent = await rig("codex", [{ shell }, done], { network });
    await agent.run();
    expect([agent.has("ran"), server.bodies.length]).toEqual([true, times]);
  });

  test("is handed OPENAI_API_KEY under auth: api-key", async () => {
    const variables = { CODEX_API_KEY: undefined, OPENAI_API_KEY: "dummy-other-key" };
    const agent = await rig("codex", [done], { auth: "api-key", variables });
    await agent.run();
    expect(agent.conversation()?.credential).toBe("dummy-other-key");
    expect(agent.payer).toBe("the API key in OPENAI_API_KEY");
  });
});

test.each([
  ["Try again at 7:05 PM.", new Date(2030, 0, 15, 19, 6)],
  ["Upgrade, or try again at Feb 2nd, 2030 12:59 AM.", new Date(2030, 1, 2, 1, 0)],
  ["Please try again in 1m30.5s. Visit the docs.", new Date(2030, 0, 15, 9, 1, 30, 500)],
  ["Try again later.", undefined],
])("the reset time in Codex's %j", (message, expected) => {
  expect(resetTimeIn(message, new Date(2030, 0, 15, 9).getTime())).toBe(expected?.getTime());
});
