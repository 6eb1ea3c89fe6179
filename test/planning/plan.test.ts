import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identify } from "../../src/workers/process-identity.js";
import { createProject, says } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

const TICKETS = [
  { id: "T1", title: "Write CSV", description: "One row each.", files: ["src/**"], acceptance: ["Commas are quoted."] },
  { id: "T2", title: "Add --csv", blockedBy: ["T1"] },
];
const GOOD = says({ status: "done", summary: "Assumed UTF-8.", tickets: TICKETS, usage: { usd: 0.25 } });
const CYCLE = says({ status: "done", tickets: [{ id: "T1", title: "Loop", blockedBy: ["T1"] }], usage: { usd: 0.5 } });
const CAPACITY = says({ status: "capacity" });
const planner = (decompose: string) => createProject({ script: { decompose } });

test("it drafts the next epic from a worktree of its own, and the draft can be signed off", async () => {
  const project = planner(`test -f README.md && test ! -e private.txt || exit 1; echo x >README.md; ${GOOD}`);
  writeFiles(project.directory, { "private.txt": "" });
  const refs = project.git("for-each-ref");

  const { stdout } = await project.run("plan", "Export as CSV");

  expect(stdout).toContain("T2  Add --csv (after T1)");
  expect(stdout).toContain("drover signoff E2");
  expect(project.agent.prompt("decompose")).toContain("Export as CSV");
  expect(git(project.directory, "status", "--short")).toBe("?? epics/E2/\n?? private.txt");
  expect(project.git("for-each-ref")).toBe(refs);
  expect(readFileSync(join(project.directory, "epics/E2/epic.md"), "utf8")).toContain("Assumed UTF-8.");
  expect(readFileSync(join(project.directory, "epics/E2/T1.md"), "utf8")).toBe(
    '---\nblockedBy: []\nfiles: ["src/**"]\n---\n\n# Write CSV\n\nOne row each.\n\n## Acceptance\n\n- Commas are quoted.\n',
  );
  expect(await project.signoff("E2")).toMatchObject({ tickets: 2 });

  rmSync(join(project.directory, "epics"), { recursive: true });
  expect(await project.json("plan", "More")).toMatchObject({ epic: "E3", folder: "epics/E3" });
});

test("the agent is told to list protected paths exactly, and a person is told of those that it lists", async () => {
  const tickets = [{ id: "T1", title: "Deploy", files: ["src/**", "infra/main.tf", ".github/workflows/*"] }];
  const script = { decompose: says({ status: "done", tickets }) };
  const project = createProject({ config: { protect: ["infra/**"] }, script });

  const { stderr } = await project.run("plan", "Deploy it");

  expect(project.agent.prompt("decompose")).toMatch(/exact path.*More protected paths.*infra\/\*\*/s);
  expect(String(stderr).match(/^T1 may change .*/gm)).toEqual([
    expect.stringMatching(/infra\/main\.tf.*only noted/),
    expect.stringMatching(/how CI runs.*Only an exact path counts/),
  ]);
});

test("it falls back to the capable tier, and asks once more with the fault", async () => {
  const project = planner(`[ $DROVER_TIER = capable ] || ${CAPACITY}; [ $N = 3 ] || ${CYCLE}; ${GOOD}`);

  const planned = await project.json("plan", "Export", "--epic", "csv");

  expect(planned).toMatchObject({ epic: "csv", tier: "capable", usage: { runs: 3, usd: 0.75 } });
  expect(project.agent.prompt("decompose", 3)).toContain("cycle: T1 -> T1");
});

test.each([
  ["two bad drafts", CYCLE, 1, 2, "cycle"],
  ["two crashes", "exit 7", 1, 2, "code 7"],
  ["no model", CAPACITY, 4, 2, "capable model is unavailable"],
  ["questions", says({ status: "questions", questions: ["Which report?"] }), 2, 1, "Which report?"],
])("after %s it writes nothing", async (_, script, exitCode, calls, said) => {
  const project = planner(script);
  expect(await project.run("plan", "Export")).toMatchObject({ exitCode, stderr: expect.stringContaining(said) });
  expect(project.agent.calls()).toHaveLength(calls);
  expect(git(project.directory, "status", "--short")).toBe("");
});

test("bad input is refused before any agent runs", async () => {
  const project = planner(GOOD);
  for (const args of [[" \n"], ["x".repeat(70_000)], ["Export", "--epic", "e1"], ["Export", "--epic", "../E9"]])
    expect((await project.run("plan", ...args)).exitCode).toBe(2);
  expect(project.agent.calls()).toEqual([]);
});

test("a folder that appears meanwhile is left alone, and the draft is kept", async () => {
  const project = planner(`stop_at drafting; ${GOOD}`);
  const planning = project.run("plan", "Export", "--json");
  await project.agent.reached("drafting");
  writeFiles(project.directory, { "epics/E2/epic.md": "Mine." });
  project.agent.release("drafting");

  const { hint } = JSON.parse((await planning).stdout).error;
  expect(readdirSync(join(project.directory, "epics/E2"))).toEqual(["epic.md"]);
  expect(existsSync(join(hint.split(" from ")[1], "T2.md"))).toBe(true);
});

test("Ctrl-C stops the agent, and so does the next drive after a kill -9", async () => {
  const project = planner("stop_at $N");
  const interrupted = project.run("plan", "Export");
  const first = await project.agent.reached("1");
  interrupted.kill("SIGINT");
  expect((await interrupted).exitCode).toBe(1);
  expect(identify(first)).toBeUndefined();

  const killed = project.run("plan", "Export");
  const second = await project.agent.reached("2");
  killed.kill("SIGKILL");
  await killed;
  await project.signoff();
  await project.drive("--once", "--seam-budget", "1");
  expect(identify(second)).toBeUndefined();
});
