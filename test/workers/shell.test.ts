import { existsSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../../src/workers/process-identity.js";
import { runShell } from "../../src/workers/shell.js";
import { NEW_SESSION, stray, supervised, withVariables } from "../support/supervision.js";

test("a failure gives both kinds of output in order, without colour, and its cause last", async () => {
  const command = String.raw`echo one; echo two > /dev/stderr; printf '\033[31mthree\033[0m\n'; exit 3`;
  expect(await runShell(command, supervised())).toEqual({
    kind: "failed",
    output: "one\ntwo\nthree\nThe command exited with code 3.",
  });
});

test("standard input is closed, and silence is not a stall", async () => {
  expect(await runShell("cat; sleep 0.6", supervised({ stallAfterMs: 1 }))).toEqual({ kind: "passed" });
});

test("a worker waits for enlist, and is then the process that was enlisted", async () => {
  const supervision = supervised();
  const seen = [];
  await runShell("echo $$ > pid", {
    ...supervision,
    enlist(worker) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
      seen.push(supervision.has("pid"), worker.pid);
    },
  });
  expect(seen).toEqual([false, Number(supervision.read("pid"))]);
});

test("a worker that cannot be enlisted never runs", async () => {
  const supervision = supervised();
  const enlist = (worker) => {
    supervision.enlist(worker);
    throw new Error("no manifest");
  };
  await expect(runShell("touch ran", { ...supervision, enlist })).rejects.toThrow("no manifest");
  expect([supervision.has("ran"), isAlive(supervision.enlisted[0])]).toEqual([false, false]);
});

test("nothing starts once the signal has aborted", async () => {
  const supervision = supervised({ signal: AbortSignal.abort() });
  expect(await runShell("touch ran", supervision)).toEqual({ kind: "stopped" });
  expect(supervision.enlisted).toEqual([]);
});

test("the time limit ends a command, and a clean exit on SIGTERM is not a pass", async () => {
  const outcome = await runShell("trap 'echo bye; exit 0' TERM; sleep 300 & wait", supervised({ timeoutMs: 1000 }));
  expect(outcome).toEqual({
    kind: "failed",
    output: "bye\nThe command was stopped at its time limit of 1s (stepTimeout).",
  });
});

test("the signal ends a command that ignores SIGTERM", async () => {
  const supervision = supervised();
  const outcome = runShell("trap '' TERM; touch began; sleep 300", supervision);
  await supervision.waitFor("began");
  supervision.abort();
  expect(await outcome).toEqual({ kind: "stopped" });
  expect(isAlive(supervision.enlisted[0])).toBe(false);
});

test("strays end with their worker, even one that holds its output open, and another worker's are spared", async () => {
  const [neighbour, theirs] = [supervised(), stray(NEW_SESSION)];
  const running = runShell(`${theirs.command}; sleep 300`, neighbour);
  const strays = [stray(), stray(NEW_SESSION), stray("env -i")];
  const command = `sleep 300 & ${strays.map(({ command }) => command).join("; ")}`;
  await neighbour.waitFor(theirs.name);

  expect(await runShell(command, supervised())).toEqual({ kind: "passed" });
  expect([...strays, theirs].map(({ isRunning }) => isRunning())).toEqual([false, false, false, true]);
  neighbour.abort();
  await running;
});

test("of a flood with no line breaks, the log keeps the start and the end", async () => {
  const supervision = supervised();
  const outcome = await runShell(
    "echo first; head -c 200000000 /dev/zero | tr '\\0' x; echo last; exit 1",
    supervision,
  );

  expect(outcome.output).toMatch(/^x{15995}last\nThe command exited with code 1\.$/);
  expect(statSync(join(supervision.directory, "output.log")).size).toBeLessThan(9 * 1024 * 1024);
  expect(supervision.log().replace(/x+/g, "x")).toBe("first\nx\n[191349259 characters left out]\nxlast\n");
});

test("Drover's secrets and git's repository are withheld, and the rest passes through", async () => {
  const withheld = `LINEAR_API_KEY GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN PGPASSWORD
    CI_JOB_TOKEN CI_REPOSITORY_URL CI_REGISTRY_PASSWORD
    DROVER_KEY DROVER_IDENTITY DROVER_STORE DROVER_RESULT GIT_DIR GIT_INDEX_FILE GIT_CONFIG_VALUE_0`.split(/\s+/);
  withVariables({ ...Object.fromEntries(withheld.map((name) => [name, "withheld"])), NPM_TOKEN: "passes" });
  const supervision = supervised();
  await runShell("env > env", supervision);

  const lines = supervision.read("env").split("\n");
  expect(lines.filter((line) => line.endsWith("=withheld"))).toEqual([]);
  expect(lines).toEqual(expect.arrayContaining(["NPM_TOKEN=passes", "DROVER_WORKER=1"]));
});

test("a secret that is printed in pieces is scrubbed from the log and the output", async () => {
  withVariables({ GITHUB_TOKEN: "ghp_0123456789", DROVER_STORE: "postgres://drover:hunter2-2@db/leases" });
  const supervision = supervised();
  const outcome = await runShell("printf ghp_01234; sleep 0.1; printf '56789 hunter2-2'; false", supervision);
  expect(outcome.output).toBe("[secret] [secret]\nThe command exited with code 1.");
  expect(supervision.log()).toBe("[secret] [secret]");
});

test("a worktree that is gone is a fault of the environment", async () => {
  const supervision = supervised();
  const worktree = join(supervision.worktree, "gone");
  expect(await runShell("true", { ...supervision, worktree })).toMatchObject({
    kind: "environment",
    error: expect.stringContaining(worktree),
  });
});

test.runIf(existsSync("/dev/full"))("a failure on a full disk is a fault of the environment", async () => {
  const supervision = supervised();
  mkdirSync(supervision.directory);
  symlinkSync("/dev/full", join(supervision.directory, "output.log"));
  expect(await runShell("echo a; false", supervision)).toMatchObject({
    kind: "environment",
    error: expect.stringContaining("ENOSPC"),
  });
});
