import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openAgent } from "../../src/agents/open.js";
import type { Supervision } from "../../src/workers/contract.js";
import { checkSandbox } from "../../src/workers/sandbox.js";
import { runShell } from "../../src/workers/shell.js";
import { done, models, rig } from "../agents/rig.js";
import { acpStandIn } from "../support/acp-stand-in.js";
import { hasCli } from "../support/agent-clis.js";
import { needs } from "../support/needs.js";
import { git, scratch, writeFiles } from "../support/repository.js";
import { NEW_SESSION, stray, supervised, withVariables } from "../support/supervision.js";

const starts = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;
const hasBubblewrap = needs("bubblewrap", starts, "On Linux, run: bash .ci/install/bubblewrap.sh");
const passed = { kind: "passed" };

/** A home that holds Drover's state: a bare clone, a linked worktree of it, and a key. */
function confined(overrides: Partial<Supervision> = {}) {
  const home = scratch();
  const state = join(home, "state dir");
  const [checkout, clone, worktree] = [join(home, "project"), join(state, "clone.git"), join(state, "trees/T1")];
  writeFiles(home, {
    ".ssh/id": "key",
    "project/a.txt": "a\n",
    "state dir/keys/lease": "key",
    "state dir/trees/T2/b": "",
  });
  git(checkout, "init");
  git(checkout, "add", ".");
  git(checkout, "commit", "-m", "First");
  git(home, "clone", "--bare", checkout, clone);
  git(clone, "worktree", "add", "--detach", worktree);
  withVariables({ HOME: home, DROVER_STATE_DIR: state });
  const directory = join(state, "workers/1");
  return { ...supervised({ worktree, directory, sandbox: "bubblewrap", ...overrides }), home, state, clone };
}

test("a prefix goes before the command", async () => {
  const sandbox = ["env", "INSIDE=yes"];
  expect(await checkSandbox(sandbox)).toEqual({ ok: true });
  expect(await runShell('test "$INSIDE" = yes', supervised({ sandbox }))).toEqual(passed);
  expect(await runShell("no-such-tool", supervised({ sandbox }))).toMatchObject({ kind: "failed" });
});

test.each([
  [["no-such-sandbox"], '"no-such-sandbox" is not installed'],
  [["sh", "-c", "echo No permission >&2; exit 1"], "No permission"],
])("the sandbox %j cannot start, which is not the worker's failure", async (sandbox, cause) => {
  const reason = `The sandbox cannot start: ${cause}. Check "sandbox" in drover.yaml.`;
  expect(await checkSandbox(sandbox)).toEqual({ ok: false, reason });
  expect(await runShell("true", supervised({ sandbox }))).toEqual({ kind: "environment", error: reason });
});

test("the preset says what it needs when bubblewrap is missing", async () => {
  withVariables({ PATH: scratch() });
  expect(await checkSandbox("bubblewrap")).toEqual({
    ok: false,
    reason: expect.stringContaining("bubblewrap package"),
  });
});

test("untrusted code does not run without a sandbox", async () => {
  const supervision = supervised({ untrusted: { network: false } });
  expect(await runShell("touch ran", supervision)).toMatchObject({ kind: "environment" });
  expect(supervision.has("ran")).toBe(false);
});

describe.runIf(hasBubblewrap)("the bubblewrap preset", () => {
  test("can start", async () => {
    expect(await checkSandbox("bubblewrap")).toEqual({ ok: true });
  });

  test("the worktree is writable, and git reads it", async () => {
    const box = confined();
    const command =
      "echo b >> a.txt && git log --format=%s > seen && git diff --name-only >> seen && mktemp >/dev/stderr";
    expect(await runShell(command, box)).toEqual(passed);
    expect(box.read("seen")).toBe("First\na.txt\n");
  });

  test("the home and the rest of the state are hidden, even if they are on the PATH", async () => {
    const box = confined();
    withVariables({ PATH: `${box.home}:${box.state}:${process.env.PATH}` });
    const paths = ["~/.ssh", "~/project", "../../keys", "../T2", "../../workers", `/proc/${process.pid}`];
    const command = `for path in ${paths.join(" ")}; do test -e "$path" && echo seen; done > seen; touch ~/new`;

    expect(await runShell(command, box)).toEqual(passed);
    expect([box.read("seen"), existsSync(join(box.home, "new"))]).toEqual(["", false]);
    await runShell(command, { ...box, sandbox: undefined });
    expect(box.read("seen")).toBe("seen\n".repeat(paths.length));
  });

  test.each(["git config core.editor x", "git branch new", "echo x > .git", "rm .git"])(
    "the repository is read-only: `%s` fails",
    async (command) => {
      const box = confined();
      const before = [box.read(".git"), readFileSync(join(box.clone, "config"), "utf8")];
      expect(await runShell(command, box)).toMatchObject({ kind: "failed" });
      expect([box.read(".git"), readFileSync(join(box.clone, "config"), "utf8")]).toEqual(before);
    },
  );

  test("a toolchain in the home runs, and what lies beside it stays hidden", async () => {
    const box = confined();
    const tool = '#!/bin/sh\ncat "$HOME/.local/lib/words"';
    writeFiles(box.home, { ".local/bin/tool": tool, ".local/lib/words": "hello", ".local/share/keyring": "key" });
    chmodSync(join(box.home, ".local/bin/tool"), 0o755);
    withVariables({ PATH: `${box.home}/.local/bin:${process.env.PATH}` });
    expect(await runShell('test "$(tool)" = hello && test ! -e ~/.local/share', box)).toEqual(passed);
  });

  test("untrusted code gets a bare environment, and the network only if it is given", async () => {
    const server = createServer((_, response) => response.end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const call = `env > env; node -e 'fetch("http://127.0.0.1:${server.address().port}")'`;
    const box = confined();
    withVariables({ PROJECT_SETTING: "on" });

    expect(await runShell(call, box)).toEqual(passed);
    expect(box.read("env")).toContain("PROJECT_SETTING");
    expect(await runShell(call, { ...box, untrusted: { network: true } })).toEqual(passed);
    expect(box.read("env")).not.toContain("PROJECT_SETTING");
    expect(await runShell(call, { ...box, untrusted: { network: false } })).toMatchObject({
      output: expect.stringContaining("ECONNREFUSED"),
    });
  });

  test("a stray with no mark, session or parent still ends", async () => {
    const daemon = stray(`env -i ${NEW_SESSION}`);
    expect(await runShell(daemon.command, confined())).toEqual(passed);
    expect(daemon.isRunning()).toBe(false);
  });

  test("a command agent kept in the home reads its prompt and hands back its result", async () => {
    const box = confined();
    writeFiles(box.home, { "agent.sh": `printf '{"status":"done","summary":"%s"}' "$(cat)" > "$DROVER_RESULT"` });
    const assignment = { role: "fix", epic: "E1", ticket: "T1", tier: "fast", model: "m", prompt: "Go." } as const;
    const run = (...run: string[]) => openAgent({ kind: "command", run, models }).run(assignment, box);

    expect(await run("sh", join(box.home, "agent.sh"))).toMatchObject({ result: { summary: "Go." } });
    expect(await run("no-such-agent")).toMatchObject({ error: expect.stringContaining("inside the sandbox") });
  });

  test("an ACP agent works in it on untrusted code, with its own key and no other", async () => {
    const supervision = { sandbox: "bubblewrap", untrusted: { network: true } } as const;
    const run = acpStandIn({ moves: [{ shell: "env > env; ls ../worker > seen" }, done] });
    const agent = await rig("gemini", [], { run, supervision, variables: { OPENAI_API_KEY: "another key" } });
    expect(await agent.run()).toMatchObject({ result: { status: "done" } });
    expect(agent.read("env").match(/^\w+_API_KEY/gm)).toEqual(["GEMINI_API_KEY"]);
    expect(agent.read("seen")).toBe("exchange\n");
  });

  test.runIf(hasCli("claude"))("Claude Code works in it on untrusted code, with its own key", async () => {
    const supervision = { sandbox: "bubblewrap", untrusted: { network: true } } as const;
    const agent = await rig("claude", [{ write: "a", text: "a" }, { shell: "cp a b" }, done], { supervision });
    expect(await agent.run()).toMatchObject({ result: { status: "done" } });
    expect(agent.read("b")).toBe("a");
  });

  test.runIf(hasCli("codex"))("Codex works in it", async () => {
    // Codex wants a home outside /tmp. This one exists only in the sandbox.
    const options = { supervision: { sandbox: "bubblewrap" }, variables: { HOME: "/home/scripted" } } as const;
    const agent = await rig("codex", [{ write: "a", text: "a" }, done], options);
    expect(await agent.run()).toMatchObject({ result: { status: "done" } });
    expect(agent.read("a")).toBe("a");
  });
});
