import { readFileSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commandOf, PRESETS } from "../../src/agents/acp/presets.js";
import { type AcpMove, type AcpScript, acpStandIn } from "../support/acp-stand-in.js";
import { jsonLines, until } from "../support/project.js";
import { done, rig } from "./rig.js";

async function standIn(script: AcpScript | AcpMove[], options: Parameters<typeof rig>[2] = {}) {
  const agent = await rig("acp", [], {
    ...options,
    run: acpStandIn(Array.isArray(script) ? { moves: script } : script),
  });
  const received = () => jsonLines(agent.read("../received"));
  return {
    ...agent,
    received,
    prompts: (): string[] => received().flatMap(({ params }) => params?.prompt?.[0].text ?? []),
    answers: () => [...agent.log().matchAll(/<([\w-]+)>/g)].map(([, answer]) => answer),
  };
}

const edit = (...paths: string[]) => ({ ask: { kind: "edit", locations: paths.map((path) => ({ path })) } });
const chunk = (text: string) => ({ update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } });
const capacity = { result: { status: "capacity" } };
const environment = (words: string) => ({ kind: "environment", error: expect.stringContaining(words) });
const failed = (words: string) => ({ kind: "failed", error: expect.stringContaining(words) });

describe("a session with a stand-in for an ACP agent", () => {
  test("has what the published schema requires, in the project's folder, with a worker's variables", async () => {
    const moves = [{ shell: "env > ../env" }, done];
    const agent = await standIn(moves, { supervision: { folder: "app", variables: { DROVER_LANE: "3" } } });
    expect(await agent.run({ role: "review", model: "The pinned one" })).toMatchObject({ result: { status: "done" } });

    const schemaPath = createRequire(import.meta.url).resolve("@agentclientprotocol/sdk/schema/v1/schema.json");
    const { $defs } = JSON.parse(readFileSync(schemaPath, "utf8"));
    const requests = jsonLines(agent.read("received")).filter(({ method }) => method);
    for (const { method, params } of requests) {
      const name = Object.keys($defs).find((key) => key.endsWith("Request") && $defs[key]["x-method"] === method) ?? "";
      expect(Object.keys(params)).toEqual(expect.arrayContaining($defs[name].required));
    }
    expect(requests).toMatchObject([
      { method: "initialize", params: { protocolVersion: 1 } },
      { method: "session/new", params: { cwd: join(agent.worktree, "app"), mcpServers: [] } },
      { method: "session/set_config_option", params: { configId: "brain", value: "pinned" } },
      { method: "session/prompt", params: { sessionId: "the-session" } },
    ]);
    expect(agent.read("env").split("\n")).toEqual(
      expect.arrayContaining(["DROVER_ROLE=review", "DROVER_TICKET=T1", "DROVER_TIER=standard", "DROVER_LANE=3"]),
    );
    expect(readFileSync(join(agent.directory, "prompt.md"), "utf8")).toBe(requests[3].params.prompt[0].text);
  });

  test("passes over what it does not know, and offers no files or terminal", async () => {
    const cost = (amount: number, currency: string) => ({
      update: { sessionUpdate: "usage_update", used: 90_000, size: 200_000, cost: { amount, currency } },
    });
    const moves = [
      { print: "A banner" },
      { print: "[1]" },
      { update: { sessionUpdate: "from_a_later_version" } },
      { request: "fs/write_text_file", params: { path: "/a", content: "" } },
      { request: "terminal/create", params: { command: "true" } },
      ...[cost(0.25, "USD"), cost(0.5, "USD"), cost(80, "JPY")],
      { result: { status: "done", usage: { inputTokens: 1, usd: 0 } } },
    ];
    const agent = await standIn({ moves, exitCode: 1 });
    const outcome = await agent.run({ model: "default" });

    expect(outcome).toMatchObject({ result: { status: "done" }, usage: { tokens: 120 * moves.length, usd: 0.5 } });
    expect(agent.answers()).toEqual(["-32601", "-32601"]);
    expect(agent.log()).toContain("A banner\n");
    expect(agent.has("../model")).toBe(false);
  });

  test("masks a secret in the prompt, in an error, and in a message that comes in pieces", async () => {
    const secret = "copied-5ecret-value";
    const error = { code: -32603, message: "Failed", data: { details: `Bad ${secret}` } };
    const moves = [chunk("It is copied-5e"), chunk("cret-value."), { error }];
    const agent = await standIn(moves, { supervision: { secrets: [secret] } });

    expect(await agent.run({ prompt: `Use ${secret}` })).toMatchObject(failed("Failed: Bad [secret]"));
    expect(agent.prompts()[0]).toMatch(/^Use \[secret\]/);
    expect(agent.log()).toContain("It is [secret].");
  });
});

describe("permission", () => {
  const asks = [
    edit("src/a.ts"),
    edit("$DROVER_RESULT"),
    edit("docs/T1.spec.md"),
    edit("$DROVER_RESULT", "src/a.ts"),
    edit("../elsewhere"),
    edit("link/elsewhere"),
    { ask: { kind: "delete", rawInput: { file_path: "src/a.ts" } } },
    { ask: { toolCallId: "nameless", kind: "edit" } },
    { ask: { kind: "switch_mode" } },
    { ask: { kind: "execute" } },
    { ask: { kind: "read", locations: [{ path: "src/a.ts" }] } },
  ];

  test.each([
    ["implement", "yes yes yes yes no no yes yes yes yes yes"],
    ["spec", "no yes yes no no no no yes no yes yes"],
    ["review", "no yes no no no no no no no yes yes"],
  ] as const)("goes by the role %s", async (role, expected) => {
    const agent = await standIn([...asks, done]);
    symlinkSync("..", join(agent.worktree, "link"));
    const artifactPath = role === "spec" ? join(agent.worktree, "docs/T1.spec.md") : undefined;
    expect(await agent.run({ role, artifactPath })).toMatchObject({ result: { status: "done" } });
    expect(agent.answers().join(" ")).toBe(expected.replaceAll("yes", "allow_once").replaceAll("no", "reject_once"));
  });

  test("goes by what an earlier update said of the call, and by the options on offer", async () => {
    const announced = { sessionUpdate: "tool_call", toolCallId: "c", title: "Write a", ...edit("a").ask };
    const agent = await standIn([
      { update: announced },
      { ask: {} },
      { ...edit("a"), options: ["allow_once", "reject_always"] },
      { ...edit("a"), options: ["allow_once"] },
      { ask: { kind: "execute" }, options: ["allow_always", "reject_once"] },
      done,
    ]);
    await agent.run({ role: "review" });
    expect(agent.answers()).toEqual(["reject_once", "reject_always", "cancelled", "allow_always"]);
    expect(agent.log()).toContain("[refused] Write a");
  });

  test("an agent that ends its turn at a refusal is told to go on, but not for ever", async () => {
    const refused = [edit("a"), { stop: "cancelled" }];
    const patient = await standIn([...refused, { say: "Looks fine." }, done]);
    expect(await patient.run({ role: "review" })).toMatchObject({ result: { status: "done" } });
    expect(patient.prompts().slice(1)).toEqual([
      expect.stringMatching(/^An action was refused/),
      expect.stringMatching(/^There is no result/),
    ]);

    const stubborn = await standIn(Array(9).fill(refused).flat());
    expect(await stubborn.run({ role: "review" })).toMatchObject(failed('"cancelled"'));
    expect(stubborn.prompts()).toHaveLength(4);
  });
});

describe("how a session ends", () => {
  test("a result that does not fit is asked for once more, with its fault", async () => {
    const agent = await standIn([done, { stop: "end_turn" }, { result: { status: "done", verdict: "ALIGNED" } }]);
    expect(await agent.run({ role: "coherence" })).toMatchObject({
      result: { verdict: "ALIGNED" },
      usage: { tokens: 360 },
    });
    expect(agent.prompts()[1]).toContain('has no "verdict"');
  });

  test("a missing result is asked for only once more", async () => {
    const agent = await standIn([{ say: '{"status":"done"}' }, { say: "All done!" }, done]);
    expect(await agent.run()).toMatchObject(failed("ended without a result"));
    expect(agent.prompts()).toHaveLength(2);
  });

  test("an agent that answers a stop by cancelling its turn is stopped, and has not failed", async () => {
    const agent = await standIn([{ hang: true }]);
    const outcome = agent.run();
    await agent.waitFor("../prompt");
    await until(() => agent.log().includes("Waiting."));
    agent.abort();
    expect(await outcome).toMatchObject({ kind: "stopped" });
  });

  const internal = (message: string, data?: unknown) => ({ error: { code: -32603, message, data } });

  test.each<[string, AcpMove[], object]>([
    ["done, and then a turn that is cut short", [done, { stop: "max_tokens" }], failed('"max_tokens"')],
    ["done, and then a crash", [done, { exit: 3 }], failed("exited with code 3")],
    ["done, and then a limit", [done, { refuse: 429 }], { result: { status: "done" } }],
    ["a limit in words", [internal("Internal error: Rate limit reached")], capacity],
    ["a limit under the code for a login", [{ error: { code: -32000, message: "Usage limit reached" } }], capacity],
    ["an outage in the error's data", [internal("Internal error", { statusCode: 503 })], capacity],
    ["a status in words", [internal("Internal error: API Error: 529")], capacity],
    ["a number that is no status", [internal("The prompt has 429 tokens too many")], failed("too many")],
    ["a refused key", [internal("Internal error", { details: "401 No" })], environment("Log in")],
    ["a lapsed login", [{ error: { code: -32000, message: "No" } }], environment("Log in")],
    ["no credit", [internal("Your credit balance is too low")], environment("Add credit")],
  ])("%s", async (_, moves, expected) => {
    expect(await (await standIn(moves)).run()).toMatchObject(expected);
  });

  test.each([
    ["a missing login", { "session/new": { error: { code: -32000, message: "Who?" } } }, "Log in"],
    ["bad settings", { "session/new": internal("Bad settings") }, "correct its settings. It said: Bad settings"],
    ["another version", { initialize: { result: { protocolVersion: 7 } } }, "speaks version 7"],
    ["an answer with no session", { "session/new": { result: {} } }, "the protocol does not allow"],
    ["no choice of model", { "session/new": { result: { sessionId: "s" } } }, "offers no choice of model"],
  ])("%s is a fault of the environment, and no prompt is sent", async (_, replies, words) => {
    const agent = await standIn({ moves: [done], replies });
    expect(await agent.run()).toMatchObject(environment(words));
    expect(agent.prompts()).toEqual([]);
  });

  test("a model that it lacks is a fault of the environment, with those that it has", async () => {
    const outcome = await (await standIn([done])).run({ model: "other" });
    expect(outcome).toMatchObject(environment('has no model "other". Its models include pinned.'));
  });

  test.each(["echo usage: tool FILE", "echo usage: tool FILE >&2; exit 2"])(
    "a program that does not speak the protocol is a fault of the environment: %s",
    async (script) => {
      const agent = await rig("acp", [], { run: ["sh", "-c", script] });
      expect(await agent.run()).toMatchObject(environment("usage: tool FILE"));
    },
  );
});

test("a preset's command has the argument for the protocol once, and a model only if one is named", () => {
  expect(commandOf(PRESETS.opencode, ["opencode", "acp"], "a/b", "/x").filter((word) => /acp|a\/b/.test(word))).toEqual(
    ["acp"],
  );
  expect(commandOf(PRESETS.gemini, ["gemini"], "pro", "/x")).toEqual(expect.arrayContaining(["--acp", "--model=pro"]));
  expect(commandOf(PRESETS.qwen, ["qwen"], "default", "/x").join(" ")).not.toContain("--model");
});

test("OpenCode is made to ask before an edit, and keeps the user's other permissions", () => {
  const { OPENCODE_PERMISSION } = PRESETS.opencode.variables({ OPENCODE_PERMISSION: '{"bash":"deny","edit":"allow"}' });
  expect(JSON.parse(OPENCODE_PERMISSION)).toEqual({ bash: "deny", edit: "ask", task: "deny" });
});
