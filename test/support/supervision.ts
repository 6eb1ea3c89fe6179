import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { Supervision, WorkerProcess } from "../../src/workers/contract.js";
import { scratch } from "./repository.js";

/** A supervision over an empty worktree, with what a test needs to steer it and to look at it afterwards. */
export function supervised(overrides: Partial<Supervision> = {}) {
  const root = scratch();
  const worktree = overrides.worktree ?? join(root, "work tree");
  const directory = overrides.directory ?? join(root, "worker");
  mkdirSync(worktree, { recursive: true });
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const enlisted: WorkerProcess[] = [];
  const has = (path: string) => existsSync(join(worktree, path));
  return {
    worktree,
    directory,
    enlist: (worker: WorkerProcess) => void enlisted.push(worker),
    signal: controller.signal,
    stallAfterMs: 60_000,
    timeoutMs: 90_000,
    ...overrides,
    enlisted,
    has,
    abort: () => controller.abort(),
    read: (path: string) => readFileSync(join(worktree, path), "utf8"),
    log: () => readFileSync(join(directory, "output.log"), "utf8"),
    waitFor: (path: string) => vi.waitUntil(() => has(path), { timeout: 60_000, interval: 20 }),
  };
}

/** Sets variables in Drover's own environment until the test ends. */
export function withVariables(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Makes these the whole of Drover's own environment until the test ends. */
export function withOnlyVariables(variables: Record<string, string | undefined>) {
  withVariables({ ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...variables });
}

/** A command that leaves a sleeper behind, after `launcher` has detached it. `isRunning` finds it by its name. */
export function stray(launcher = "") {
  const name = `stray-${randomUUID()}`;
  const sleeper = `sh -c ': > ${name}; sleep 300; :'`;
  return {
    name,
    command: `(${launcher} ${sleeper} >/dev/null 2>&1 &); until [ -e ${name} ]; do sleep 0.02; done`,
    isRunning: () => execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" }).includes(`sh -c : > ${name}`),
  };
}

/** A launcher for `stray` that gives it a session of its own, as `setsid` does where there is one. */
export const NEW_SESSION = "perl -MPOSIX -e 'setsid; exec @ARGV'";
