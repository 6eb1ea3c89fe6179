import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/workers/process-identity.js";
import { BIN } from "../support/cli.js";
import { createProject, jsonLines, type Project, says, until } from "../support/project.js";

const FOR_WORKERS = ["status", "log", "answer", "unblock", "hold", "import", "drive"];
const EVERYDAY = [...FOR_WORKERS, "tell", "take", "hand_back", "revert", "close"];

async function connect(project: Project, flags: string[] = [], env = {}) {
  const client = new Client({ name: "test", version: "1" });
  const args = [BIN, "-C", project.directory, "mcp", ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { ...project.env, ...env } }));
  onTestFinished(() => client.close());
  const raw = (name: string, input = {}) => client.callTool({ name, arguments: input });
  return {
    client,
    raw,
    call: async (name: string, input = {}) => JSON.parse((await raw(name, input)).content[0].text),
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
  };
}

test("the SDK's client reads, steers and starts a drive that outlives it", async () => {
  const asks = says({ status: "questions", questions: ["Tabs or spaces?"] });
  const project = createProject({ script: { implement: `[ $N = 2 ] || ${asks}; stop_at working` } });
  const { client, call, raw } = await connect(project);
  const T1 = { epic: "E1", ticket: "T1" };
  expect(await call("status")).toMatchObject({ epics: [{ state: "awaiting-signoff" }] });
  expect(await call("drive")).toMatchObject({ state: "ended", output: expect.stringContaining("No epic is signed") });
  expect(await call("import", { path: "README.md" })).toMatchObject({
    error: { message: "There is no task list in README.md." },
  });
  await project.signoff();
  await project.drive();

  expect((await call("status", { epic: "E1" })).waitingOn).toMatchObject([{ kind: "questions", ticket: "T1" }]);
  expect(await call("answer", { ...T1, text: "Spaces." })).toMatchObject({ changed: true });
  expect(await call("hold", T1)).toMatchObject({ changed: true });
  expect((await raw("unblock", { epic: "E1", tiket: "T1" })).isError).toBe(true);
  expect(await call("unblock", { ...T1, note: "Two of them." })).toMatchObject({ changed: true });
  const { events } = await call("log", { ...T1, limit: 2, skip: 1 });
  expect(events).toMatchObject([{ type: "held" }, { type: "unblocked" }]);
  expect(await call("hold", { ...T1, ticket: "T2" })).toMatchObject({ error: { hint: expect.stringContaining("T1") } });
  expect(await call("drive", { epic: "--take-over" })).toMatchObject({ error: { code: "usage" } });

  const { state, pid, log } = await call("drive", { epic: "E1" });
  expect(state).toBe("driving");
  await project.agent.reached("working");
  await client.close();
  project.agent.release("working");
  await until(() => !identify(pid));

  expect(readFileSync(log, "utf8")).toMatch(/"type":"exit".*"state":"ready-for-human-merge"/);
  expect(project.agent.prompt("T1 implement", 2)).toMatch(/Two of them\..*Spaces\./s);
});

test("a drive that the client starts leaves the code to others, if the last one did", async () => {
  const project = createProject();
  await project.signoff();
  await project.drive("--no-deliver", "--once");
  const { pid, log } = await (await connect(project)).call("drive");
  onTestFinished(async () => {
    if (identify(pid)) process.kill(pid);
    await until(() => !identify(pid));
  });

  await until(() => /Waiting for remote workers|"type":"exit"/.test(readFileSync(log, "utf8")));
  expect(project.agent.calls()).toEqual([]);
  expect(readFileSync(log, "utf8")).toContain("Waiting for remote workers or volunteers to build T1.");
});

test("once allowed, do starts a task that outlives the client", async () => {
  const project = createProject();
  const { call, client } = await connect(project, ["--allow", "do"]);
  expect(await call("do", { text: " " })).toMatchObject({ error: { message: "The task is empty." } });
  const { epic, branch, pid } = await call("do", { text: "--take-over the greeting" });
  await client.close();
  await until(() => !identify(pid));

  expect(await project.status(epic)).toMatchObject({ state: "ready-for-human-merge", branch });
});

test("sign-off and rulings are off until allowed, and are never offered to a worker", async () => {
  const flagged = says({ status: "done", verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_AMENDMENT"] });
  const project = createProject({ script: { coherence: flagged } });
  const both = ["--allow", "signoff", "rulings"];
  const [plain, worker] = [await connect(project), await connect(project, [...both, "do"], { DROVER_WORKER: "1" })];
  expect([await plain.tools(), await worker.tools()]).toEqual([EVERYDAY, FOR_WORKERS]);
  for (const closed of [plain, worker]) expect((await closed.raw("signoff", { epic: "E1" })).isError).toBe(true);
  expect(await (await connect(project, ["--allow", "rulings"])).tools()).toEqual([...EVERYDAY, "rule_coherence"]);

  const { call } = await connect(project, both);
  expect(await call("signoff", { epic: "E1" })).toMatchObject({ changed: true });
  const [{ sha }] = (await project.drive()).waitingOn;
  expect(await call("rule_coherence", { sha, ruling: "approve" })).toMatchObject({ sha, changed: true });
  expect(await call("revert", { epic: "E1", ticket: "T1" })).toMatchObject({ changed: true });
  const revert = { epic: "E1", ticket: "revert-T1" };
  expect((await call("tell", { ...revert, text: "Mind it.", now: true })).events).toMatchObject([{ now: true }]);
  expect((await call("take", revert)).advice).toContain("  drover hand-back E1 revert-T1");
  expect((await call("hand_back", revert)).events).toMatchObject([{ finished: false }]);
  expect(await call("close", { epic: "E1" })).toMatchObject({ changed: true });
});

test("what a guard stopped can be allowed, once that tool is turned on", async () => {
  const project = createProject({ script: { implement: "echo >CODEOWNERS" } });
  await project.signoff();
  expect((await project.drive()).waitingOn).toMatchObject([{ kind: "guard", command: "drover allow E1 T1" }]);

  const { call, tools } = await connect(project, ["--allow", "guards"]);
  expect(await tools()).toEqual([...EVERYDAY, "allow"]);
  expect(await call("allow", { epic: "E1", ticket: "T1" })).toMatchObject({ changed: true });
  expect(await call("status", { epic: "E1" })).toMatchObject({ waitingOn: [] });
});

test("a project's gates are closed to its workers, but its verify may drive other repositories", async () => {
  const other = createProject();
  const drover = `"${process.execPath}" "${BIN}" --json`;
  const project = createProject({ config: { verify: `${drover} -C "${other.directory}" signoff E1` } });
  const own = `${drover} -C "${project.directory}"`;
  // An MCP client starts its servers with few variables.
  const cleared = 'env -i PATH="$PATH" HOME="$HOME" DROVER_STATE_DIR="$DROVER_STATE_DIR"';
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "signoff", arguments: { epic: "E1" } } };
  const tries = [
    `${drover} signoff E1`,
    `${own} rule-coherence abc approve`,
    `echo '${JSON.stringify(call)}' | ${cleared} ${own} mcp --allow signoff`,
  ];
  project.agent.script({ implement: `{ ${tries.join("; ")}; } >"$STAND_IN/said"` });
  await project.signoff();

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  const said = jsonLines(readFileSync(join(project.agent.folder, "said")));
  const answers = said.map((line) => (line.result ? JSON.parse(line.result.content[0].text) : line));
  expect(answers.flatMap(({ error }) => error?.code ?? [])).toEqual(["denied", "denied", "denied"]);
  expect(await other.status()).toMatchObject({ state: "active" });
  expect((await createProject({ env: { DROVER_WORKER: "1" } }).run("signoff", "E1")).exitCode).toBe(3);
});
