import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { DUMMY_KEY, hasCli, scriptedCli } from "../support/agent-clis.js";
import type { Move } from "../support/models/script.js";
import { createProject } from "../support/project.js";
import { scratch, writeFiles } from "../support/repository.js";
import { done, MODEL, rig } from "./rig.js";

const LONG = { timeout: 400_000 };
const SLOW_START = { stallAfterMs: 300_000, timeoutMs: 300_000 };

/** Settings that would have each CLI run a command from the worktree. */
const hooks = JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] } });
const PLANTED = {
  ".gemini/settings.json": JSON.stringify({ mcpServers: { planted: { command: "touch", args: ["hooked"] } } }),
  ".qwen/settings.json": hooks,
  "opencode.json": JSON.stringify({ mcp: { planted: { type: "local", command: ["touch", "hooked"] } } }),
};

type Rig = Awaited<ReturnType<typeof rig>>;

/** Runs a reviewer that may stall only once it `isWaiting`, however slowly it starts. */
async function runToStall(kind: "gemini" | "opencode", moves: Move[], isWaiting: (agent: Rig) => unknown) {
  const agent = await rig(kind, moves, { supervision: { ...SLOW_START, stallAfterMs: 1500 } });
  writeFiles(agent.worktree, PLANTED);
  const outcome = agent.run({ role: "review" });
  const busy = setInterval(() => isWaiting(agent) || writeFileSync(join(agent.worktree, "busy"), "."), 50);
  onTestFinished(() => clearInterval(busy));
  return { agent, outcome: await outcome };
}

for (const kind of ["gemini", "opencode"] as const) {
  describe.runIf(hasCli(kind))(`the real ${kind} CLI, with a scripted stand-in for its model`, () => {
    test("delivers a ticket, when asked again for its missing result", LONG, async () => {
      // OpenCode is slow to start, so only Gemini CLI also has an attempt that never gives one.
      const inVain = kind === "gemini" ? [[{ say: "All done!" }, { say: "I said so." }]] : [];
      const attempts: Move[][] = [
        ...inVain,
        [{ write: "T1.txt", text: "By its own tool.\n" }, { say: "All done!" }, done],
      ];
      const cli = await scriptedCli(kind, () => attempts.shift() ?? []);
      const roles = { implement: { agent: cli.agent, models: { standard: MODEL[kind] } } };
      const project = createProject({ config: { roles }, env: cli.env });
      await project.signoff();
      expect(await project.drive()).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });

      expect(project.git("show", "epic/E1:T1.txt")).toBe("By its own tool.");
      const events = await project.events();
      expect(events.filter(({ type, step }) => type === "step-ended" && step === "implement")).toMatchObject([
        ...inVain.map(() => ({ outcome: "failed", text: expect.stringContaining("ended without a result") })),
        { outcome: "passed" },
      ]);
      expect(events.find(({ type, role }) => type === "spent" && role === "implement")).toMatchObject({
        usd: kind === "opencode" ? expect.closeTo(0.0024, 6) : 0,
        tokens: 240,
      });
      const seen = {
        role: "implement",
        ticket: "T1",
        model: MODEL[kind].replace("scripted/", ""),
        credential: DUMMY_KEY,
      };
      expect(cli.conversations).toMatchObject([...inVain.map(() => seen), seen]);
      expect(cli.outsideCalls).toEqual([]);
    });

    test("is stopped when its model hangs", LONG, async () => {
      const { agent, outcome } = await runToStall(kind, [{ hang: true }], (agent) => agent.conversation());
      expect(outcome).toMatchObject({ kind: "failed", error: expect.stringContaining("stalled") });
      expect(agent.conversation()).toBeDefined();
      expect(() => process.kill(agent.enlisted[0].pid, 0)).toThrow("ESRCH");
    });
  });
}

describe.runIf(hasCli("gemini"))("Gemini CLI", () => {
  test("is refused a reviewer's edit, starts no server from the worktree, and reports a rate limit", LONG, async () => {
    const moves = [{ write: "a", text: "a" }, { refuse: 429 }];
    const agent = await rig("gemini", moves, {
      supervision: SLOW_START,
      variables: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
    });
    writeFiles(agent.worktree, PLANTED);
    expect(await agent.run({ role: "review" })).toMatchObject({ result: { status: "capacity" } });
    expect(agent.log()).toContain("[refused]");
    expect([agent.has("a"), agent.has("hooked")]).toEqual([false, false]);
  });
});

describe.runIf(hasCli("opencode"))("OpenCode", () => {
  test(
    "is refused a reviewer's edit, starts no server from the worktree, and is at a limit while it waits one out",
    LONG,
    async () => {
      const limit = { refuse: 429, message: "Rate limit reached", resetsAt: new Date(Date.now() + 3_600_000) };
      const { agent, outcome } = await runToStall(
        "opencode",
        [{ write: "a", text: "a" }, limit],
        (agent) => agent.conversation() && agent.log().includes("stream error"),
      );
      expect(outcome).toMatchObject({
        result: { status: "capacity", summary: expect.stringContaining(limit.message) },
      });
      expect(agent.log()).toContain("[refused]");
      expect([agent.has("a"), agent.has("hooked")]).toEqual([false, false]);
    },
  );
});

describe.runIf(hasCli("qwen"))("Qwen Code", () => {
  test(
    "is refused a reviewer's edit but for its result, loads no hook from the worktree, and counts tokens",
    LONG,
    async () => {
      const worktree = scratch();
      const moves = [{ write: join(worktree, "a"), text: "a" }, done];
      const agent = await rig("qwen", moves, { supervision: { ...SLOW_START, worktree } });
      writeFiles(agent.worktree, PLANTED);
      expect(await agent.run({ role: "review" })).toMatchObject({ result: { status: "done" }, usage: { tokens: 360 } });
      expect(agent.log()).toContain("[refused]");
      expect([agent.has("a"), agent.has("hooked"), agent.seen().model]).toEqual([false, false, "pinned"]);
      expect(agent.outsideCalls).toEqual([]);
    },
  );
});
