import { expect, onTestFinished, test } from "vitest";
import { DroverError, type LoggedEvent, openProject } from "../../src/index.js";
import { useEnv } from "../support/hosting/services.js";
import { createProject, epicFiles, type ProjectOptions, says } from "../support/project.js";
import { git, scratch, writeFiles } from "../support/repository.js";

async function open(options: ProjectOptions) {
  const { directory, env, agent } = createProject(options);
  useEnv(env);
  const project = await openProject(directory);
  onTestFinished(() => project.close());
  return { project, directory, agent };
}

test("a program has a task done, once however often it asks, and offered as one commit", async () => {
  const { project, agent, directory } = await open({ config: { history: "linear" }, remote: false });
  const done = await project.do("Fix the greeting");

  expect(done).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });
  expect(await project.do("Fix the greeting")).toMatchObject({ exit: "no-op", epic: done.epic, branch: done.branch });
  expect(agent.calls()).toEqual(["T1 implement", "T1 review"]);
  expect(git(directory, "log", "--format=%s", `main..${done.branch}`)).toMatch(/^.*Fix the greeting.*$/);

  git(directory, "merge", done.branch);
  const next = await project.do("Fix the greeting", { signal: AbortSignal.abort() });
  expect(next).toMatchObject({ epic: `${done.epic}-2`, state: "active" });
  expect((await project.log(done.epic)).at(-1)).toMatchObject({ type: "epic-merged" });
});

test("a program takes an epic from sign-off, through a question and a ruling, to its pull request", async () => {
  const { project, directory } = await open({
    script: {
      "T1 implement": `[ $N = 2 ] || ${says({ status: "questions", questions: ["Which name?"] })}`,
      coherence: says({ status: "done", verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_AMENDMENT"] }),
    },
  });
  expect(await project.epics()).toMatchObject([{ epic: "E1", state: "awaiting-signoff" }]);
  expect(await project.signoff("E1")).toMatchObject({ changed: true, tickets: 1 });
  writeFiles(directory, epicFiles("E1", { T1: { title: "Renamed" } }));
  expect([await project.sync("E1"), await project.sync("E1")]).toEqual([true, false]);

  const events: LoggedEvent[] = [];
  expect(await project.drive({ onEvent: (event) => events.push(event) })).toMatchObject({ exit: "parked" });
  expect((await project.log("E1")).slice(-events.length)).toMatchObject(events);
  expect(await project.command("E1", { command: "answer", ticket: "T1", text: "Any." })).toBe(true);
  await project.drive();
  const [{ sha }] = (await project.status("E1")).waitingOn;
  expect(await project.ruleCoherence(sha, "approve")).toBe(true);
  expect(await project.ruleCoherence(sha, "approve")).toBe(false);
  await project.drive();

  const tickets = [{ title: "Renamed", state: "merged" }];
  expect(await project.status("E1")).toMatchObject({ state: "ready-for-human-merge", tickets });
});

test("a signal parks the drive, and ends the following of its agent", async () => {
  const { project, agent } = await open({ script: { implement: "stop_at working" } });
  await project.signoff("E1");
  const stop = new AbortController();
  const driving = project.drive({ watch: true, signal: stop.signal });
  await agent.reached("working");
  const printed = [];
  for await (const item of project.follow("E1", { ticket: "T1", signal: stop.signal })) {
    if (item.type !== "output") continue;
    printed.push(item);
    stop.abort();
  }
  expect(printed).toMatchObject([{ ticket: "T1", worker: "agent", text: expect.stringContaining("T1 implement") }]);
  expect(await driving).toMatchObject({ exit: "parked" });
  expect(await project.status("E1")).toMatchObject({ driver: null, tickets: [{ attempts: 0 }] });
});

test("bad input throws a DroverError", async () => {
  const { project } = await open({});
  await expect(openProject(scratch())).rejects.toThrow(DroverError);
  await expect(project.signoff("E9")).rejects.toMatchObject({ code: "usage", hint: expect.stringContaining("E1") });
});

test("what onEvent throws parks the drive and reaches the caller, and a cancellation that it missed still holds", async () => {
  const { project } = await open({});
  await project.signoff("E1");
  const fault = new Error("The program's own fault.");
  const onEvent = () => {
    throw fault;
  };
  await expect(project.drive({ onEvent })).rejects.toBe(fault);
  await project.command("E1", { command: "cancel", ticket: "T1" });

  expect(await project.status("E1")).toMatchObject({ driver: null, waitingOn: [], tickets: [{ state: "cancelled" }] });
});
