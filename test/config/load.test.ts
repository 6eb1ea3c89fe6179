import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadConfig, loadLeaseSettings } from "../../src/config/load.js";
import { scratch, writeFiles } from "../support/repository.js";

const FIXTURE = fileURLToPath(new URL("../fixtures/config-v1", import.meta.url));
const CLAUDE = { frontier: "fable", capable: "opus", standard: "sonnet", fast: "haiku" };
const COMMIT = { hooks: false, signoff: false, style: "plain" };
/** The defaults of the keys that the fixture of version 1 does not have. */
const ADDED = {
  maxEpics: 1,
  stepUp: false,
  coherence: "serial",
  branches: { epic: "epic/{epic}", ticket: "ticket/{epic}/{ticket}" },
  commit: COMMIT,
  guards: { debris: "refuse", proof: "off", protected: "ask", scope: "note", secrets: "refuse", tests: "note" },
  overlap: "avoid",
  protect: [],
};

function project(yaml: string | Buffer, files = {}, root = scratch()) {
  writeFiles(root, { "drover.yaml": yaml, ...files });
  return root;
}

test("verify alone is enough", async () => {
  const { roles, ...rest } = await loadConfig(project("verify: true"));
  expect(roles.implement).toEqual({ agent: { kind: "claude", models: CLAUDE } });
  expect(rest).toEqual({
    ...ADDED,
    verify: "true",
    copy: [],
    tracker: { kind: "files", dir: "epics" },
    forge: { kind: "git" },
    process: "full",
    leases: "git",
    lanes: 1,
    retryCeiling: 3,
    seamBudget: 12,
    driverTtlMs: 2_700_000,
    stallAfterMs: 1_200_000,
    stepTimeoutMs: 7_200_000,
    outageLimitMs: 900_000,
    pollEveryMs: 60_000,
    maxMemoryBytes: 2 ** 31,
    budget: {},
    artifacts: "docs/epics",
    keepArtifacts: true,
    history: "merges",
    prompts: ".drover/prompts",
    forks: { allowedPaths: ["**"] },
  });
});

test("version 1 of the format reads, with every key", async () => {
  const { roles, ...rest } = await loadConfig(FIXTURE);
  const agent = { kind: "claude", auth: "subscription", models: { ...CLAUDE, frontier: "opus" } };
  expect(roles.docs).toEqual({ agent, tier: "standard" });
  expect(roles.review).toEqual({
    agent: { kind: "command", run: [join(FIXTURE, "review"), "--strict"], models: { ...CLAUDE, capable: "local" } },
  });
  expect(rest).toEqual({
    ...ADDED,
    verify: "npm test",
    setup: "npm ci",
    copy: [".env"],
    base: "main",
    remote: "origin",
    tracker: { kind: "linear", team: "ENG", project: "Billing" },
    forge: { kind: "github", repo: "acme/shop", approval: "required" },
    process: "light",
    leases: "git",
    lanes: 2,
    retryCeiling: 4,
    seamBudget: 10,
    driverTtlMs: 1_800_000,
    stallAfterMs: 90_000,
    stepTimeoutMs: 3_600_000,
    outageLimitMs: 300_000,
    pollEveryMs: 10_000,
    maxMemoryBytes: 2 ** 30,
    budget: { usd: 12.5, tokens: 20_000_000, runs: 400 },
    notify: { command: [join(FIXTURE, "page-me")], webhook: "https://example.com/hook" },
    humanContact: "@octocat",
    heartbeat: { url: "https://example.com/ping" },
    sandbox: "bubblewrap",
    artifacts: "design/epics",
    keepArtifacts: true,
    history: "merges",
    prompts: "team/prompts",
    forks: { allowedPaths: ["src/**", "test/**"] },
  });
});

test.each<[string, (clean: string) => string]>([
  ["a byte-order mark", (clean) => `\uFEFF${clean}`],
  ["CRLF", (clean) => clean.replaceAll("\n", "\r\n")],
  ["blank lines and a title", (clean) => `\n\n# Our settings\n---\n${clean}\n\n`],
  ["no-break spaces", (clean) => clean.replaceAll(" ", "\u00a0")],
  ["keys in capitals", (clean) => clean.replace(/\b\w+: /g, (key) => key.toUpperCase())],
  ["keys in snake case", (clean) => clean.replace(/([a-z])([A-Z][a-z]+:)/g, "$1_$2")],
  ["words in capitals", (clean) => clean.replace(/claude|light|required|bubblewrap|30m/g, (w) => w.toUpperCase())],
  ["one value for a list", (clean) => clean.replace("[.env]", ".env").replace("[./page-me]", "./page-me")],
  ["a command as one text", (clean) => clean.replace("[./review, --strict]", "./review --strict")],
  ["numbers in quotes or groups", (clean) => clean.replace("lanes: 2", 'lanes: "2"').replace("20000000", "20_000_000")],
  ["a path as Windows writes it", (clean) => clean.replace("design/epics", ".\\design\\epics\\")],
])("a file with %s reads as the clean one does", async (_, retype) => {
  const clean = readFileSync(join(FIXTURE, "drover.yaml"), "utf8");
  const root = project(clean);
  const expected = await loadConfig(root);
  expect(retype(clean)).not.toBe(clean);
  expect(await loadConfig(project(retype(clean), {}, root))).toEqual(expected);
});

test.each([
  ["retryCeling: 2", 'drover.yaml:2: "retryCeling" is not a known key. Did you mean "retryCeiling"?'],
  ["roles:\n  reveiw: { tier: fast }", ':3: "roles.reveiw" is not a known key. Did you mean "review"?'],
  ["tracker: { kind: files, team: ENG }", ':2: "tracker.team" does not go with this kind.'],
  ["tracker: trello", ':2: "tracker.kind" must be one of: files, linear, github, gitea'],
  ["tracker: linear", '"tracker.team" is required.'],
  ["agent: command", '"agent.run" is required.'],
  ["Verify: b", ':2: "Verify" says "verify" a second time.'],
  ["verify: b", ':2: bad YAML: "verify" is there twice.'],
  ["setup: [a", ":2: bad YAML"],
  ["setup: ! grep TODO src", ":2: bad YAML"],
  ["copy: [*.env]", "bad YAML"],
  ["copy: [../.env]", '"copy.0" must be a path inside the repository'],
  ["lanes: 0", '"lanes" must be at least 1.'],
  ["lanes: 1.5", '"lanes" must be a whole number.'],
  ["budget:\n  usd: 1,500", ':3: "budget.usd" must be a number'],
  ["driverTtl: 45", '"driverTtl" must be a duration with its unit'],
  ["stepTimeout: 30d", '"stepTimeout" must be at most 24d.'],
  ["maxMemory: 2048", '"maxMemory" must be a size with its unit'],
  ["heartbeat: { url: example.com }", '"heartbeat.url" must be a URL'],
  ["notify: { command: a | b }", '"notify.command" must be a list of words'],
  ["version: 2", '"version" must be 1'],
  ["budget: { usd: 5 }\nagent: Gemini", "runs on Gemini CLI, which reports no cost"],
  ["agent: acp", '"agent.run" is required'],
  ["budget: { usd: 5 }\nroles: { docs: { agent: codex } }", "the role docs runs on Codex, which reports no cost"],
  [`# ${"x".repeat(70_000)}`, "drover.yaml is 69 KiB, and the limit is 64 KiB."],
  [`copy: ${"[".repeat(20_000)}`, "bad YAML: it nests too deeply."],
])("refusal %#", async (lines, message) => {
  await expect(loadConfig(project(`verify: a\n${lines}`))).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(message),
  });
});

test("a file that is missing, misnamed, empty or not UTF-8 is refused with the cause", async () => {
  const root = scratch();
  await expect(loadConfig(root)).rejects.toMatchObject({ hint: expect.stringContaining("drover init") });
  writeFiles(root, { "drover.yml": "verify: a" });
  await expect(loadLeaseSettings(root)).rejects.toMatchObject({ hint: "Rename it to drover.yaml." });
  await expect(loadConfig(project(""))).rejects.toThrow('drover.yaml: "verify" is required.');
  await expect(loadConfig(project(Buffer.from("\uFEFFverify: a", "utf16le")))).rejects.toThrow("is not UTF-8");
});

test("paths in a command are made absolute, and its other words are left alone", async () => {
  const yaml = "verify: a\nagent: { run: [node, agent.mjs, ../x, test, --out=a/b, org/model, ., 1.10] }";
  const root = project(yaml, { "agent.mjs": "", test: "" });
  const run = ["node", join(root, "agent.mjs"), join(root, "../x"), "test", "--out=a/b", "org/model", ".", "1.10"];
  expect((await loadConfig(root)).roles.fix.agent).toMatchObject({ kind: "command", run });
});

test("a role's agent takes models and auth from the main agent only if it is of the same kind", async () => {
  const roles = "roles: { fix: { agent: claude }, review: { agent: codex } }";
  const config = await loadConfig(project(`verify: a\nagent: { auth: subscription }\nmodels: { fast: x }\n${roles}`));
  expect(config.roles.fix.agent).toMatchObject({ auth: "subscription", models: { fast: "x" } });
  expect(config.roles.review.agent).toEqual({
    kind: "codex",
    models: expect.objectContaining({ fast: "gpt-5.4-mini" }),
  });
});

test("an ACP agent chooses its own models, and takes none from another program", async () => {
  const roles = "roles: { fix: { agent: { kind: acp, run: two } }, review: { agent: OpenCode } }";
  const config = await loadConfig(project(`verify: a\nagent: { kind: acp, run: one }\nmodels: { fast: x }\n${roles}`));
  expect(config.roles.docs.agent).toMatchObject({ run: ["one"], models: { fast: "x", capable: "default" } });
  expect(config.roles.fix.agent).toMatchObject({ run: ["two"], models: { fast: "default" } });
  expect(config.roles.review.agent).toMatchObject({ kind: "opencode", models: { fast: "default" } });
});

test("the lease commands need no file and no verify, but a slip does not send them to another store", async () => {
  expect(await loadLeaseSettings(scratch())).toEqual({ leases: "git", commit: COMMIT });
  expect(await loadLeaseSettings(FIXTURE)).toEqual({ leases: "git", remote: "origin", commit: COMMIT });
  const root = project("Leases: sqlite:leases.db\nlanes: many");
  expect(await loadLeaseSettings(root)).toEqual({ leases: `sqlite:${join(root, "leases.db")}`, commit: COMMIT });
  await expect(loadLeaseSettings(project("lease: none"))).rejects.toThrow('Did you mean "leases"?');
});
