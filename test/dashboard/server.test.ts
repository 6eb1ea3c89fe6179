import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { expect, test } from "vitest";
import { freePort } from "../support/port.js";
import { createProject, says, until } from "../support/project.js";
import { writeFiles } from "../support/repository.js";
import { serve } from "./rig.js";

function clientOf(url: string) {
  const { origin, searchParams } = new URL(url);
  async function call(path: string, headers = {}, body?: string) {
    const authorization = `Bearer ${searchParams.get("token")}`;
    const method = body === undefined ? "GET" : "POST";
    const response = await request(origin + path, { method, headers: { authorization, ...headers }, body });
    return { status: response.statusCode, headers: response.headers, text: await response.body.text() };
  }
  return {
    call,
    report: async () => JSON.parse((await call("/api/epics/E1")).text),
    settle: (digest: string, action: string, headers = {}) =>
      call("/api/epics/E1/settlements", headers, JSON.stringify({ digest, action, text: "" })),
  };
}

test("only the token's holder gets in, by a loopback name and from the page itself", async () => {
  const project = createProject();
  const port = await freePort();
  const { url, stop } = await serve(project, "--port", String(port));
  expect(new URL(url).port).toBe(String(port));
  const { call, report, settle } = clientOf(url);
  const [{ digest }] = (await report()).cards;

  const refusals = [
    [{ authorization: "" }, 401],
    [{ authorization: "Bearer wrong" }, 401],
    [{ host: `drover.invalid:${port}` }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ] as const;
  for (const [headers, status] of refusals) {
    expect((await call("/api/epics/E1", headers)).status).toBe(status);
    expect((await settle(digest, "signoff", headers)).status).toBe(status);
  }
  expect((await call("/")).status).toBe(401);
  expect((await call(`/${new URL(url).search}`)).headers).toMatchObject({
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "content-security-policy": "frame-ancestors 'none'",
  });
  expect((await project.status()).state).toBe("awaiting-signoff");
  expect(await project.run("dashboard", "--port", String(port))).toMatchObject({ exitCode: 2, stdout: "" });
  expect((await stop()).exitCode).toBe(0);
});

test("bad requests, and a sign-off of tickets that have changed since, write nothing", async () => {
  const project = createProject();
  const { call, report, settle } = clientOf((await serve(project)).url);
  const [{ digest }] = (await report()).cards;

  expect((await settle(digest, "merge")).status).toBe(400);
  expect((await settle(digest, "approve")).status).toBe(400);
  expect((await call("/api/epics/E1/settlements", {}, "{")).status).toBe(400);
  expect((await call("/api/epics/E9")).status).toBe(400);
  expect((await call("/api/epics/E1/story?ticket=T9")).status).toBe(400);
  expect((await call("/api/epics/E1/outputs/..%2F..")).status).toBe(404);
  expect((await call("/api/epics/E1/settlements", {}, "x".repeat(1_000_001))).status).toBe(413);

  writeFiles(project.directory, { "epics/E1/T1.md": "# Ticket T1\n\nSomething else.\n" });
  expect(await settle(digest, "signoff")).toMatchObject({ status: 409, text: expect.stringContaining("has changed") });
  expect((await project.status()).state).toBe("awaiting-signoff");
  expect((await settle((await report()).cards[0].digest, "signoff")).status).toBe(204);
  expect((await project.status()).state).toBe("active");
});

test("it reads only the journal's new entries, on any machine, and sends nothing when nothing changed", async () => {
  const project = createProject();
  await project.signoff();
  const trace = join(project.root, "trace");
  const far = project.elsewhere();
  Object.assign(far.env, { GIT_TRACE: trace });
  const { call, report } = clientOf((await serve(far)).url);
  const { headers } = await call("/api/epics/E1");
  expect((await call("/api/epics/E1", { "if-none-match": headers.etag })).status).toBe(304);

  writeFileSync(trace, "");
  await project.drive();
  const { cards } = await until(async () => report().then((now) => now.state === "ready-for-human-merge" && now));
  expect(cards).toMatchObject([{ kind: "epic-merge", diff: expect.stringContaining("+T1 implement 1") }]);
  const reads = readFileSync(trace, "utf8").match(/git log -z .*%b.*/g) ?? [];
  expect(reads.length).toBeGreaterThan(0);
  for (const read of reads) expect(read).toMatch(/\w{40}\.\.\w{40}/);

  const { timeline } = JSON.parse((await call("/api/epics/E1/story?ticket=T1")).text);
  const steps = timeline.filter((item: object) => "step" in item);
  expect(steps.slice(0, 2)).toMatchObject([
    { step: "implement", outcome: "passed", tier: "standard" },
    { step: "verify", outcome: "passed", tier: null },
  ]);
  expect((await call(`/api/epics/E1/outputs/${steps[0].dispatch}`)).text).toBe("[]");
});

test("a rejection is final: a second page that still offers to approve is refused", async () => {
  const verdict = { status: "done", verdict: "MINOR_DRIFT", flags: ["GATE1_AMENDMENT"] };
  const project = createProject({ script: { coherence: says(verdict) } });
  await project.signoff();
  await project.drive();
  const { report, settle } = clientOf((await serve(project)).url);
  const [{ digest }] = (await report()).cards;

  expect((await settle(digest, "reject")).status).toBe(204);
  expect((await settle(digest, "approve")).status).toBe(409);
  const { register, tickets } = await project.status();
  expect(register).toMatchObject([{ ruling: "reject" }]);
  expect(tickets).toMatchObject([{ id: "T1" }, { corrective: true }]);
});

test("it says why it cannot start", async () => {
  const project = createProject();
  const failure = async (...args: string[]) => {
    const { exitCode, stdout, stderr } = await project.run("dashboard", ...args);
    expect([exitCode, stdout]).toEqual([2, ""]);
    return stderr;
  };
  expect(await failure("E9")).toContain("E9");
  expect(await failure("--port", "http")).toContain("whole number");
  expect(await failure("--export", "missing/report.html")).toContain("Name a file in a folder that exists.");
  rmSync(join(project.directory, "epics/E1"), { recursive: true });
  expect(await failure()).toContain("There is no epic.");
});

test("a guard's card shows the change, and lets it through; so does the card of a refusal", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: {} },
    config: { retryCeiling: 1 },
    script: { "T1 implement": "echo '* @agent' >CODEOWNERS", "T2 implement": "ln -s ../elsewhere link" },
  });
  await project.signoff();
  await project.drive();
  const { report, settle } = clientOf((await serve(project)).url);

  const cards = (await report()).cards.toSorted((a, b) => a.ticket.localeCompare(b.ticket));
  expect(cards).toMatchObject([
    { kind: "guard", actions: ["allow", "unblock"], diff: expect.stringContaining("+* @agent") },
    { kind: "blocked", actions: ["unblock", "allow"] },
  ]);
  for (const { digest } of cards) expect((await settle(digest, "allow")).status).toBe(204);
  const noted = { guards: [{ action: "note" }] };
  expect(await project.status()).toMatchObject({ waitingOn: [], tickets: [noted, noted] });
});
