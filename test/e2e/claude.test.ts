import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasCli, scriptedCli } from "../support/agent-clis.js";
import type { Move } from "../support/models/script.js";
import { createProject } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

const SECRET = "copied-5ecret-value";
const done = (more = {}): Move => ({ result: { status: "done", summary: "Done.", ...more } });

describe.runIf(hasCli("claude"))("the real Claude Code CLI, with a scripted stand-in for its model", () => {
  test("drives a whole epic, and neither an API error nor a missing result passes", { timeout: 400_000 }, async () => {
    const attempts: Move[][] = [
      [{ refuse: 400, message: "A scripted refusal" }],
      [{ say: "All done!" }],
      [{ write: "T1.txt", text: "By the CLI's own tool.\n" }, done({ summary: `It uses ${SECRET}.` })],
    ];
    const cli = await scriptedCli("claude", ({ role }) => {
      if (role === "spec" || role === "plan")
        return [{ write: `docs/epics/E1/T1.${role}.md`, text: "# TL;DR\n" }, done()];
      if (role === "implement") return attempts.shift() ?? [];
      return [done(role === "coherence" ? { verdict: "ALIGNED" } : {})];
    });
    const project = createProject({ config: { agent: cli.agent, process: "full", copy: [".env"] }, env: cli.env });
    writeFiles(project.directory, { ".env": `TOKEN=${SECRET}\n` });
    await project.signoff();
    expect(await project.drive()).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });

    expect(project.git("show", "epic/E1:T1.txt")).toBe("By the CLI's own tool.");
    expect(project.git("show", "epic/E1:docs/epics/E1/T1.plan.md")).toBe("# TL;DR");
    const events = await project.events();
    expect(events.filter(({ type, step }) => type === "step-ended" && step === "implement")).toMatchObject([
      { outcome: "failed", text: expect.stringContaining("A scripted refusal") },
      { outcome: "failed" },
      { outcome: "passed", text: "It uses [secret]." },
    ]);
    const modelOf = (role: string) => cli.conversations.find((conversation) => conversation.role === role)?.model;
    expect([modelOf("implement"), modelOf("review"), modelOf("docs")].join()).toMatch(/sonnet.*,.*opus.*,.*haiku/);
    const { usage } = await project.status();
    expect(usage.runs).toBe(cli.conversations.length);
    expect(Math.min(usage.tokens, usage.usd)).toBeGreaterThan(0);
  });

  test("gets the base's CLAUDE.md and not a ticket's, and stops at budget.usd", { timeout: 400_000 }, async () => {
    const attempts: Move[][] = [
      [{ write: "AGENTS.md", text: "The ticket's own rule.\n" }, ...Array(50).fill({ shell: "true" })],
      Array(50).fill({ shell: "true" }),
    ];
    const cli = await scriptedCli("claude", () => attempts.shift() ?? []);
    const project = createProject({
      config: { roles: { implement: { agent: cli.agent } }, budget: { usd: 0.001 }, guards: { protected: "off" } },
      files: { "AGENTS.md": "The team's own rule.\n" },
      env: cli.env,
    });
    symlinkSync("AGENTS.md", join(project.directory, "CLAUDE.md"));
    git(project.directory, "add", "CLAUDE.md");
    git(project.directory, "commit", "--message=Link");
    git(project.directory, "push", "origin", "main");
    await project.signoff();
    await project.run("drive");

    const { usage, waitingOn } = await project.status();
    expect(waitingOn).toMatchObject([{ kind: "budget" }]);
    expect(usage.tokens).toBeLessThan(10 * 120);
    expect(
      (await project.events()).filter(({ type, step }) => type === "step-ended" && step === "implement"),
    ).toMatchObject([{ outcome: "stopped", text: "It reached budget.usd." }]);
    expect(project.git("show", "ticket/E1/T1:AGENTS.md")).toBe("The ticket's own rule.");

    project.configure({ budget: { usd: usage.usd + 0.0001 } });
    await project.run("drive");
    const systems = cli.conversations.map(({ request }) => JSON.stringify(JSON.parse(request).system));
    expect(systems.map((text) => text.match(/The \w+'s own rule/g))).toEqual(Array(2).fill(["The team's own rule"]));
  });
});
