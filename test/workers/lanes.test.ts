import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LocalLanes } from "../../src/adapters/host/local-lanes.js";
import { lockOneOf, tryLock } from "../../src/adapters/host/machine-lock.js";
import { localWorkers } from "../../src/adapters/local-workers.js";
import { loadConfig } from "../../src/config/load.js";
import { scratch, writeFiles } from "../support/repository.js";

/** Other tests hold lanes on this machine too, so these assert nothing of a lane's own number. */
function lanesIn(state: string, project: string) {
  const lanes = new LocalLanes(join(state, project), join(state, "lanes"));
  onTestFinished(() => {
    for (const name of "abcd") lanes.free("run", name);
  });
  return lanes;
}

test("worktrees get lanes and ports of their own, across projects and state directories", async () => {
  const state = scratch();
  const projects = [lanesIn(state, "one"), lanesIn(state, "two"), lanesIn(scratch(), "one")];
  const taken = await Promise.all(projects.flatMap((lanes) => ["a", "b"].map((name) => lanes.take("run", name))));
  expect(new Set(taken.map(({ number }) => number)).size).toBe(6);
  for (const { number, port } of taken) expect(port).toBe(21_000 + 10 * number);
});

test("a dead run's lane stays taken while its record does, and one with a busy port is passed over", async () => {
  const state = scratch();
  const [dead, other] = [lanesIn(state, "one"), lanesIn(state, "two")];
  const left = await dead.take("run", "a");
  const setUp = { epic: "E1", dispatch: "d", untrusted: false };
  dead.save("run", { ...left, setUp });
  const busy = await other.take("run", "a");
  const server = createServer().listen(busy.port + 9, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  dead.leave("run", "a");
  other.free("run", "a");

  expect([left.number, busy.number]).not.toContain((await other.take("run", "b")).number);
  expect(lanesIn(state, "one").heldBy("run")).toMatchObject([{ ...left, setUp }]);
  rmSync(join(state, "one", "run"), { recursive: true });
  expect(dead.heldBy("run")).toEqual([]);
});

test("a lock is another process's until that is killed", async () => {
  const name = randomUUID();
  const module = new URL("../../src/adapters/host/machine-lock.ts", import.meta.url).pathname;
  const { transformSync } = await import("esbuild");
  const { code } = transformSync(readFileSync(module, "utf8"), { loader: "ts" });
  const script = `${code}; await tryLock("${name}"); console.log("held"); process.stdin.resume();`;
  const holder = spawn(process.execPath, ["--input-type=module", "--eval", script]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  expect(await tryLock(name)).toBeUndefined();
  holder.kill("SIGKILL");
  const unlock = await lockOneOf([name]);
  expect(unlock).toBeTypeOf("function");
  unlock?.();
});

test("with verifySlots, two projects' verifies take turns, and one that waits can be stopped", async () => {
  const root = scratch();
  writeFiles(root, { "drover.yaml": "verify: x\nlanes: 4\nverifySlots: 1\n" });
  const config = await loadConfig(root);
  const verify = (dispatch: string, signal = new AbortController().signal) =>
    localWorkers(config, root, scratch()).shell("verify", "mkdir busy && sleep 0.2 && rmdir busy", {
      ...{ epic: "E1", dispatch, worktree: root, lane: { number: 0, port: 21_000 }, signal },
      enlist() {},
    });
  const outcomes = await Promise.all([verify("a"), verify("b"), verify("c"), verify("d", AbortSignal.abort())]);
  expect(outcomes.map(({ kind }) => kind)).toEqual(["passed", "passed", "passed", "stopped"]);
});
