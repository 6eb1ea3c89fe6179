import { execa } from "execa";
import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";
import { git } from "../support/repository.js";

async function atTheGate() {
  const project = createProject();
  await project.signoff();
  const { waitingOn } = await project.drive();
  return { project, mergeCommand: waitingOn[0].command };
}

test("what people push during a run is kept: verified and reviewed on a ticket, and judged on the epic branch", async () => {
  const project = createProject({ script: { review: "stop_at review" } });
  await project.signoff();
  const driving = project.drive();
  await project.agent.reached("review");
  const onTicket = project.push("ticket/E1/T1", { "mine.txt": "On the ticket.\n" });
  const onEpic = project.push("epic/E1", { "theirs.txt": "On the epic.\n" });
  project.agent.release("review");
  expect(await driving).toMatchObject({ state: "ready-for-human-merge" });

  expect(project.git("rev-list", "epic/E1").split("\n")).toEqual(expect.arrayContaining([onTicket, onEpic]));
  expect(project.agent.prompt("T1 review", 2)).toContain("On the ticket.");
  expect(project.agent.prompt("coherence")).toContain("On the epic.");
  expect((await project.status()).register).toMatchObject([{ sha: onEpic, ticket: null }, { ticket: "T1" }]);
});

test("a deleted or rewritten epic branch parks the epic until --take-over", async () => {
  const { project } = await atTheGate();
  const head = project.git("rev-parse", "epic/E1");
  const waitingOn = [{ kind: "environment", command: "drover drive E1 --take-over" }];
  project.git("update-ref", "-d", "refs/heads/epic/E1");
  expect(await project.drive()).toMatchObject({ exit: "parked", waitingOn });
  expect(project.git("branch", "--list", "epic/E1")).toBe("");
  expect(await project.drive("--take-over")).toMatchObject({ waitingOn: [{ kind: "epic-merge" }] });
  expect(project.git("rev-parse", "epic/E1")).toBe(head);

  project.git("update-ref", "refs/heads/epic/E1", "main");
  const theirs = project.push("epic/E1", { "theirs.txt": "In place of T1.\n" });
  expect(await project.drive()).toMatchObject({ exit: "parked", waitingOn });
  expect(project.git("rev-parse", "epic/E1")).toBe(theirs);
  expect(await project.drive("--take-over")).toMatchObject({ waitingOn: [{ kind: "blocked", ticket: "T1" }] });
  expect(project.git("rev-parse", "epic/E1")).toBe(theirs);
  await project.json("unblock", "E1", "T1");
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt\ntheirs.txt");
  expect(project.agent.calls().filter((call) => call === "T1 implement")).toHaveLength(1);
});

test("a file that a person purges from the epic branch stays out of its history, though an open ticket was cut before", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
    script: { "T1 implement": "echo leaked >key.pem", "T2 review": `[ $N != 1 ] || ${says({ status: "blocked" })}` },
  });
  await project.signoff();
  await project.drive();
  const theirs = project.elsewhere().directory;
  git(theirs, "checkout", "origin/epic/E1", "--", "T1.txt");
  git(theirs, "commit", "--message=T1, without the key");
  git(theirs, "push", "--force", "origin", "HEAD:epic/E1");
  await project.json("unblock", "E1", "T2");

  expect(await project.drive("--take-over")).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt\nT2.txt");
  expect(project.git("log", "--full-history", "--format=%s", "epic/E1", "--", "key.pem")).toBe("");
  expect(project.agent.calls().filter((call) => call?.endsWith("implement"))).toHaveLength(2);
});

test("a deleted or rewound journal parks the epic until --take-over, and a merged task is not run again", async () => {
  const { project } = await atTheGate();
  const journal = "refs/heads/drover/journal/E1";
  const [tip, head] = [project.git("rev-parse", journal), project.git("rev-parse", "epic/E1")];
  const parked = { exit: "parked", reason: expect.stringContaining("--take-over") };
  project.git("update-ref", "-d", journal);
  expect(await project.drive()).toMatchObject(parked);
  expect(await project.drive("--take-over")).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("rev-parse", journal)).toBe(tip);

  project.git("update-ref", journal, project.git("log", "--format=%H", "--grep=^branch-set", journal));
  expect(await project.drive()).toMatchObject(parked);
  expect(await project.drive("--take-over")).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("rev-parse", "epic/E1")).toBe(head);
  expect(project.agent.calls().filter((call) => call === "T1 implement")).toHaveLength(1);
});

test("at the gate, the base may move; a conflict with it reopens the epic; and the printed command merges it", async () => {
  const { project, mergeCommand } = await atTheGate();
  project.push("main", { "other.txt": "No conflict.\n" });
  expect((await project.status()).warnings).toEqual([expect.stringMatching(/main has moved.*not verified/)]);
  expect(await project.drive()).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });
  const base = project.push("main", { "T1.txt": "A conflict.\n" });
  project.agent.script({ resolve: "echo Both. >T1.txt" });
  expect(await project.drive()).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });
  expect(project.git("rev-parse", "main")).toBe(base);

  git(project.directory, "config", "user.name", "Ada");
  git(project.directory, "config", "user.email", "ada@example.com");
  await execa(mergeCommand, { shell: true, cwd: project.directory, env: project.env, extendEnv: false });
  expect(project.git("show", "main:T1.txt")).toBe("Both.");
  expect(await project.status()).toMatchObject({ state: "merged", waitingOn: [] });
  expect((await project.run("revise", "E1", "Too late.")).exitCode).toBe(2);
});

test("a squash merge counts, on any machine, even after its branch is deleted and its files change", async () => {
  const { project } = await atTheGate();
  const squash = project.git("commit-tree", "epic/E1^{tree}", "-p", "main", "-m", "The epic, squashed");
  project.git("update-ref", "refs/heads/main", squash);
  project.git("update-ref", "-d", "refs/heads/epic/E1");
  project.push("main", { "T1.txt": "Changed since.\n" });

  expect(await project.elsewhere().status()).toMatchObject({ state: "merged" });
  expect(await project.drive()).toMatchObject({ exit: "no-op" });
  expect((await project.events()).at(-1)).toMatchObject({ type: "epic-merged" });
});

test("an epic with nothing to merge is not taken for merged when the base moves, and can go on", async () => {
  const project = createProject();
  await project.signoff();
  await project.json("cancel", "E1", "T1");
  const open = { state: "ready-for-human-merge", waitingOn: [{ why: expect.stringContaining("has nothing that") }] };
  expect(await project.drive()).toMatchObject(open);

  project.push("main", { "other.txt": "Other work.\n" });
  expect(await project.drive()).toMatchObject({ exit: "no-op", ...open });
  await project.json("janitor");
  expect(await project.elsewhere().status()).toMatchObject(open);
  expect(await project.json("revise", "E1", "Do it after all.")).toMatchObject({ changed: true });
});
