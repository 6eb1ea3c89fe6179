import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { familyOf } from "../../src/workers/family.js";
import { parsePs } from "../../src/workers/macos-processes.js";
import { identify, isAlive } from "../../src/workers/process-identity.js";
import { stopWorker } from "../../src/workers/stop.js";
import { NEW_SESSION, stray, supervised } from "../support/supervision.js";

function start(program: string, ...args: string[]) {
  const child = spawn(program, args, { detached: true, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, exited: once(child, "exit"), identity: identify(child.pid) };
}

function driver(when: string, command: string) {
  const place = supervised();
  const script = fileURLToPath(new URL("doomed-driver.ts", import.meta.url));
  const started = start(process.execPath, "--import", "tsx", script, place.worktree, when, command);
  return { ...place, ...started, worker: () => JSON.parse(place.read("manifest")) };
}

test("a process is alive until it exits, suspended or not, and only under its own start time and boot", async () => {
  const { child, exited, identity } = start("sleep", "300");
  child.kill("SIGSTOP");
  expect(isAlive(identity)).toBe(true);
  expect(isAlive({ ...identity, startTime: "1" })).toBe(false);
  expect(isAlive({ ...identity, bootId: "another" })).toBe(false);

  child.kill("SIGKILL");
  await exited;
  expect([isAlive(identity), identify(identity.pid)]).toEqual([false, undefined]);
});

test("a worker does nothing if its driver dies before it is enlisted", async () => {
  const run = driver("at-enlist", "touch ran");
  await run.exited;
  await vi.waitUntil(() => !isAlive(run.worker()), 30_000);
  expect(run.has("ran")).toBe(false);
});

test.each([
  ["still runs", "sleep 300"],
  ["has since exited", "until [ -e leave ]; do sleep 0.05; done"],
])("a successor stops every stray of a killed driver's worker that %s", async (state, rest) => {
  const strays = [stray(), stray(NEW_SESSION), stray("env -i")];
  const run = driver("later", `${strays.map(({ command }) => command).join("; ")}; touch ready; ${rest}`);
  const bystander = start("sleep", "300");
  await run.waitFor("ready");
  run.child.kill("SIGKILL");
  await run.exited;
  if (state !== "still runs") {
    await start("touch", `${run.worktree}/leave`).exited;
    await vi.waitUntil(() => !isAlive(run.worker()), 30_000);
  }
  expect(strays.map(({ isRunning }) => isRunning())).toEqual([true, true, true]);

  await stopWorker(run.worker());
  expect(strays.map(({ isRunning }) => isRunning())).toEqual([false, false, false]);
  expect([isAlive(run.worker()), isAlive(bystander.identity)]).toEqual([false, true]);
});

test("a process that merely has a dead worker's id is left alone", async () => {
  const { identity } = start("sleep", "300");
  await stopWorker({ ...identity, startTime: String(Number(identity.startTime) - 1), mark: "abc" });
  await stopWorker({ ...identity, bootId: "before the restart", mark: "abc" });
  expect(isAlive(identity)).toBe(true);
});

test("a session with a dead worker's id is its own only on proof", () => {
  const worker = { pid: 10, startTime: "100", bootId: "b", mark: "m" };
  const member = (pid: number, marked: boolean) => ({
    pid,
    parent: 1,
    leader: 10,
    started: 200,
    hasVariable: () => marked,
  });
  const [plain, marked] = [member(11, false), member(12, true)];
  expect(familyOf(worker, [plain], [], false)).toEqual([]);
  expect(familyOf(worker, [plain, marked], [], false)).toEqual([marked, plain]);
  expect(familyOf(worker, [plain, member(10, false)], [], true)).toEqual([]);
});

test("a listing in the form of macOS's ps is read, less its zombies", () => {
  const listing = `  PID  PPID  PGID STAT STARTED                      COMMAND
  501     1   500 Ss   Tue Jan  1 09:00:05 2030     node a b.js HOME=/Users/a DROVER_MARK_ab=1
  502   501   500 Z    Tue Jan  1 09:00:06 2030     <defunct>
`;
  const [found, ...others] = parsePs(listing);
  expect(found).toMatchObject({ pid: 501, parent: 1, leader: 500, started: Date.UTC(2030, 0, 1, 9, 0, 5) });
  expect([found.hasVariable("DROVER_MARK_ab"), found.hasVariable("DROVER_MARK_a"), others]).toEqual([true, false, []]);
});
