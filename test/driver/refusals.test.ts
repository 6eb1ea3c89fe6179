import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { assert, expect, onTestFinished, test, vi } from "vitest";
import { isOutage, retryingOutages } from "../../src/driver/retry-outages.js";
import { Git } from "../../src/git/git.js";
import { watched } from "../../src/git/silence.js";
import { RefusedContentError } from "../../src/journal/errors.js";
import { openContext } from "../../src/project/open.js";
import { identify, isAlive } from "../../src/workers/process-identity.js";
import { createProject, until } from "../support/project.js";
import { scratch, writeFiles } from "../support/repository.js";

function hook(remote: string, lines: string) {
  writeFiles(remote, { "hooks/pre-receive": `#!/bin/sh\nwhile read old new ref; do\n${lines}\ndone\nexit 0\n` });
  chmodSync(join(remote, "hooks/pre-receive"), 0o755);
}

const refusing = (pattern: string, refs = "*") =>
  `case $ref in ${refs}) git ls-tree -r --name-only $new 2>/dev/null | grep -q '${pattern}' && { echo "Regel 7" >&2; exit 1; } ;; esac`;

/** Real ports, and a move of a ticket's branch to a commit with the file notes.bak. */
async function withWork() {
  const project = createProject();
  vi.stubEnv("DROVER_STATE_DIR", project.state);
  const context = await openContext(project.directory);
  onTestFinished(() => context.close().then(() => void vi.unstubAllEnvs()));
  const { ports } = context;
  await ports.remote.fetch(["main"]);
  const main = project.git("rev-parse", "main");
  const move = {
    branch: "ticket/E1/T1",
    from: null,
    to: await ports.history.commitFile(main, "notes.bak", "1", "Work"),
  };
  return { project, ports, main, move };
}

test("refused content is told from a refused branch by trying, and the trial leaves nothing", async () => {
  const { project, ports, main, move } = await withWork();
  project.git("branch", "epic/E1", "main");
  const before = project.git("for-each-ref");
  hook(project.remote, refusing("bak"));
  await expect(ports.remote.push([move])).rejects.toThrow(RefusedContentError);
  await expect(ports.remote.push([{ ...move, branch: "epic/E1", from: main }])).rejects.toThrow(RefusedContentError);
  expect(project.git("for-each-ref")).toBe(before);

  const merge = { branch: "epic/E1", from: main, to: await ports.history.commit(move.to, [main, move.to], "Merge") };
  hook(project.remote, "git rev-parse --quiet --verify $new^2 && exit 1");
  await expect(ports.remote.push([merge])).rejects.toThrow("The remote rejected epic/E1");

  hook(project.remote, "echo too large, failed to update ref >&2; exit 1");
  await expect(ports.remote.push([move])).rejects.toMatchObject({
    code: "failure",
    message: expect.stringMatching(/^The remote rejected ticket\/E1\/T1:\nremote: too large/),
  });
});

test("a refusal that passes costs nothing", async () => {
  const { project, ports, move } = await withWork();
  hook(project.remote, "echo >>tries; [ $(wc -l <tries) -gt 3 ] || exit 1");
  expect(await ports.remote.push([move])).toBe(true);
  expect(project.git("rev-parse", move.branch)).toBe(move.to);
});

test("a remote that refuses the lease store or has no atomic pushes is no outage", async () => {
  const { project, ports, move } = await withWork();
  hook(project.remote, "echo No such branches here >&2; exit 1");
  const refused = await ports.leases.storeId().catch((error) => error);
  expect(refused.message).toMatch(/refuses pushes to drover\/claims.*No such branches/s);
  project.git("config", "receive.advertiseAtomic", "false");
  const unsupported = await ports.remote.push([move]).catch((error) => error);
  expect(unsupported.message).toContain("does not support atomic pushes");
  expect([refused, unsupported].map(isOutage)).toEqual([false, false]);
});

test.each(["outageLimit", "a signal"])("a push that is never answered is told of, and ended by %s", async (end) => {
  const { project, ports, move } = await withWork();
  const pidFile = join(project.root, "hung");
  hook(project.remote, `echo $$ >'${pidFile}.new'; mv '${pidFile}.new' '${pidFile}'; exec sleep 600`);
  const stop = new AbortController();
  const report = vi.fn();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const patient = retryingOutages({ ...ports, report }, () => 60_000, stop.signal);
  const pushing = patient.remote.push([move]).catch((error) => error);
  await until(() => existsSync(pidFile));
  const hung = identify(Number(readFileSync(pidFile, "utf8")));
  assert(hung);

  vi.advanceTimersByTime(20_000);
  expect(report.mock.calls).toEqual([[{ type: "note", text: expect.stringContaining("has not answered git push") }]]);
  if (end === "a signal") stop.abort();
  vi.advanceTimersByTime(end === "a signal" ? 1000 : 41_000);
  expect((await pushing).message).toContain("no answer");
  await until(() => !isAlive(hung));
});

test("output from git starts the count of its silence again", async () => {
  const folder = scratch();
  const git = new Git(folder, [["alias.slow", "!until [ -e done ]; do echo >&2; sleep 0.4; done"]]);
  const counts: number[] = [];
  const watch = { tolerates: (silentMs: number) => counts.push(silentMs) > 0, stopped: vi.fn() };
  const running = watched(watch, () => git.attempt(["slow"], { silenceMs: 60_000 }));
  await until(() => counts.some((count, index) => index > 0 && count === counts[0]));
  writeFiles(folder, { done: "" });
  expect((await running).exitCode).toBe(0);
  expect(watch.stopped).not.toHaveBeenCalled();
});

test("a merge that the epic branch refuses goes back to its ticket, and a ticket closed in its file is not merged", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: {} },
    script: {
      "T1 implement": "echo 1 >notes.bak; echo 1 >T1.txt",
      "T1 fix": "rm notes.bak",
      "T2 implement": `echo 2 >T2.txt; printf -- '---\\nstatus: Won’t Do\\n---\\n' >"$CHECKOUT/epics/E1/T2.md"`,
    },
  });
  Object.assign(project.env, { CHECKOUT: project.directory });
  hook(project.remote, refusing("bak", "refs/heads/epic/E1"));
  await project.signoff();

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.prompt("T1 fix")).toContain("Regel 7");
  expect(project.agent.calls().filter((call) => call?.startsWith("T2"))).toEqual(["T2 implement"]);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt");
});
