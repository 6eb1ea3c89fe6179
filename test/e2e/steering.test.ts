import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createProject, jsonLines, says, until } from "../support/project.js";

test("a dry run writes nothing, a drive prints one event a line, and the next is a no-op", async () => {
  const project = createProject({
    script: {
      coherence: says({
        status: "done",
        verdict: "ALIGNED",
        decisions: [{ text: "Use tabs." }],
        usage: { inputTokens: 7, usd: 0.5 },
      }),
    },
  });
  expect(await project.status()).toMatchObject({ state: "awaiting-signoff", waitingOn: [{ kind: "signoff" }] });
  expect(await project.signoff()).toMatchObject({ leastRuns: { standard: 1, capable: 1, frontier: 2 } });
  const refs = () => project.git("for-each-ref").replace(/^.*heartbeat\n?/m, "");
  const signedOff = project.git("for-each-ref");
  expect(jsonLines((await project.run("drive", "--dry-run", "--json")).stdout)).toMatchObject([
    { step: "preflight" },
    { ticket: "T1", step: "implement", tier: "standard" },
    { type: "exit", exit: "no-op" },
  ]);
  expect(project.git("for-each-ref")).toBe(signedOff);

  expect(await project.drive("--once", "--seam-budget", "1")).toMatchObject({ exit: "refresh-park" });
  const lines = jsonLines((await project.run("drive", "--json")).stdout);
  expect(lines[0]).toMatchObject({ type: "run-started", tookOverFrom: null });
  expect(lines.at(-1)).toMatchObject({ type: "exit", exit: "parked", reason: expect.any(String) });
  const sha = project.git("rev-parse", "epic/E1");
  expect(await project.status()).toMatchObject({
    epic: "E1",
    state: "ready-for-human-merge",
    mode: "sprint",
    coherencePending: false,
    driver: null,
    tickets: [{ id: "T1", title: "Ticket T1", state: "merged", blockedBy: [], attempts: 0, mergeSha: sha }],
    register: [{ sha, ticket: "T1", verdict: "ALIGNED", flags: [], ruling: null }],
    canon: [{ id: "D1", text: "Use tabs." }],
    waitingOn: [
      { kind: "epic-merge", why: expect.any(String), command: expect.stringMatching(/git pull .* epic\/E1/) },
    ],
    usage: { runs: 4, tokens: 7, usd: 0.5 },
  });

  const parked = refs();
  expect(await project.drive()).toMatchObject({ exit: "no-op" });
  expect(refs()).toBe(parked);
  expect(project.agent.calls()).toEqual(["T1 implement", "T1 review", "T1 coherence", "epic-review"]);
  const [, output = ""] =
    /implementation started, output in (.+)/.exec((await project.run("log", "E1", "T1")).stdout) ?? [];
  expect(readFileSync(join(output, "output.log"), "utf8")).toContain("A scripted stand-in");
});

test("questions and blocks go to notify once, and answer and unblock reach the next worker", async () => {
  const project = createProject({
    config: { notify: { command: ["sh", "-c", "cat >>../notified"] } },
    script: {
      implement: `case $N in
        1) ${says({ status: "questions", questions: ["Which colour?"] })} ;;
        *) ${says({ status: "blocked", summary: "No paint." })} ;;
      esac`,
    },
  });
  await project.signoff();
  const { waitingOn } = await project.drive();
  expect(waitingOn).toMatchObject([
    { kind: "questions", ticket: "T1", command: expect.stringContaining("answer E1 T1") },
  ]);
  expect(await project.drive()).toMatchObject({ exit: "no-op" });
  expect((await project.run("answer", "E1", "T9", "Green.")).exitCode).toBe(2);

  await project.json("answer", "E1", "T1", "Green, $(not) `a command`.");
  expect(await project.drive()).toMatchObject({ waitingOn: [{ kind: "blocked", why: "No paint." }] });
  await project.json("unblock", "E1", "T1", "--note", "It is in the shed.");
  await project.drive();
  expect(project.agent.prompt("T1 implement", 2)).toContain("Green, $(not) `a command`.");
  expect(project.agent.prompt("T1 implement", 3)).toContain("It is in the shed.");
  expect(jsonLines(readFileSync(join(project.root, "notified")))).toMatchObject([
    { type: "escalation", epic: "E1", ticket: "T1", kind: "questions", why: "Which colour?" },
    { kind: "blocked" },
    { kind: "blocked" },
  ]);
});

test("a notify command that fails does not silence the webhook, and the escalation is tried again", async () => {
  const posted = [];
  const server = createServer((request, response) => json(request).then((body) => posted.push(body) && response.end()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const webhook = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const project = createProject({ config: { verify: "exit 1", notify: { command: ["false"], webhook } } });
  await project.signoff();
  expect((await project.run("drive")).stderr).toContain("notify.command failed");
  await project.drive();
  expect(posted[0]).toMatchObject({ type: "escalation", kind: "environment" });
  expect(posted[1].key).toBe(posted[0].key);
});

test("cancel stops a live worker, pause parks its driver, and --watch goes on after resume and revise", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
    config: { pollEvery: "1s" },
    script: { "T1 implement": "stop_at T1", "T2 implement": "stop_at T2" },
  });
  await project.signoff();
  const driver = project.run("drive", "--watch", "--json");
  let printed = "";
  driver.stdout.on("data", (piece) => (printed += piece));
  await project.agent.reached("T1");
  await project.json("cancel", "E1", "T1");
  await project.agent.reached("T2");
  await project.json("pause", "E1");
  project.agent.release("T2");
  await until(() => printed.includes('"run-ended"'));
  expect(await project.status()).toMatchObject({
    tickets: [{ state: "cancelled" }, { state: "verifying" }],
    waitingOn: [{ kind: "paused", command: "drover resume E1" }],
  });

  await project.json("resume", "E1");
  await until(() => printed.includes('"kind":"epic-merge"'));
  project.agent.script({ implement: "stop_at corrective" });
  const [{ ticket }] = (await project.json("revise", "E1", "Name it otherwise.")).events;
  await project.agent.reached("corrective");
  expect(project.agent.prompt(`${ticket} implement`)).toContain("Name it otherwise.");
  driver.kill("SIGTERM");
  expect((await driver).exitCode).toBe(0);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T2.txt");
});

test("a merge that amends the sign-off waits for rule-coherence, which can be repeated but not changed", async () => {
  const amendment = { verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_AMENDMENT"], decisions: [{ text: "Use CSV." }] };
  const project = createProject({ script: { coherence: says({ status: "done", ...amendment }) } });
  await project.signoff();
  const [{ kind, sha }] = (await project.drive()).waitingOn;
  expect([kind, sha]).toEqual(["ruling", project.git("rev-parse", "epic/E1")]);

  expect(await project.json("rule-coherence", sha.slice(0, 7), "approve")).toMatchObject({
    type: "exit",
    exit: "ruled",
  });
  expect(await project.json("rule-coherence", sha, "approve")).toMatchObject({ exit: "ruled" });
  expect((await project.run("rule-coherence", sha, "reject")).exitCode).toBe(2);
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.prompt("epic-review")).toContain("Use CSV.");
});

test("--until specs lands the specs and plans, and writes no code", async () => {
  const project = createProject({ config: { process: "full" } });
  await project.signoff();
  expect(await project.drive("--until", "specs")).toMatchObject({ exit: "parked", state: "active" });
  expect(project.agent.calls()).toEqual(["T1 spec", "T1 spec-review", "T1 plan", "T1 plan-review"]);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe(
    "docs/epics/E1/T1.plan.md\ndocs/epics/E1/T1.spec.md",
  );
});
