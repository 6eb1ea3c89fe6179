import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { inhibitorOf, keepAwake } from "../../src/adapters/host/keep-awake.js";
import { drive } from "../../src/driver/drive.js";
import { work } from "../../src/driver/work.js";
import { openContext } from "../../src/project/open.js";
import { identify } from "../../src/workers/process-identity.js";
import { useEnv } from "../support/hosting/services.js";
import { createProject, until } from "../support/project.js";
import { scratch } from "../support/repository.js";

const SOURCE = new URL("../../src/adapters/host/keep-awake.ts", import.meta.url);

/** A stand-in for caffeinate and systemd-inhibit: like them, it lives as long as its command. */
function inhibitor() {
  const file = join(scratch(), "pid");
  return {
    command: ["sh", "-c", 'echo $$ >"$0"; "$@"', file],
    pid: () => until(() => existsSync(file) && Number(readFileSync(file, "utf8"))) as Promise<number>,
  };
}

test("each kind of machine gets its own tool, and a missing one is no error", () => {
  const tools = [inhibitorOf("darwin", false), inhibitorOf("linux", true), inhibitorOf("linux", false)];
  expect(tools.map(([program]) => program)).toEqual(["caffeinate", "systemd-inhibit", undefined]);
  for (const command of [[], ["no-such-tool"], ["false"]]) expect(() => keepAwake(command)()).not.toThrow();
});

test("the inhibitor ends when it is let go", async () => {
  const { command, pid } = inhibitor();
  const letSleep = keepAwake(command);
  const held = await pid();
  expect(identify(held)).toBeDefined();
  letSleep();
  await until(() => !identify(held));
});

test("the inhibitor ends with a driver that is killed", async () => {
  const { command, pid } = inhibitor();
  const script = `(await import("${SOURCE}")).keepAwake(${JSON.stringify(command)}); process.stdin.resume();`;
  const driver = execa(process.execPath, ["--import=tsx", "--input-type=module", "-e", script], { reject: false });
  const held = await pid();
  expect(identify(held)).toBeDefined();
  driver.kill("SIGKILL");
  await until(() => !identify(held));
});

test("the machine is kept awake only while a run holds the lease", async () => {
  const project = createProject({ script: { implement: "stop_at working" } });
  await project.signoff();
  useEnv(project.env);
  const context = await openContext(project.directory);
  const calls: string[] = [];
  context.ports.host.keepAwake = () => {
    calls.push("awake");
    return () => void calls.push("may sleep");
  };

  const driving = drive(context);
  await project.agent.reached("working");
  expect(await drive(context)).toMatchObject({ exit: "no-op" });
  expect(calls).toEqual(["awake"]);
  project.agent.release("working");
  await driving;
  expect(await drive(context)).toMatchObject({ exit: "no-op" });
  expect(calls).toEqual(["awake", "may sleep"]);
  await context.close();
});

test("a worker keeps its machine awake, unless there is no epic to work on", async () => {
  const project = createProject();
  useEnv(project.env);
  const context = await openContext(project.directory);
  const calls: string[] = [];
  context.ports.host.keepAwake = () => {
    calls.push("awake");
    return () => void calls.push("may sleep");
  };
  expect(await work(context)).toMatchObject({ exit: "no-op" });
  expect(calls).toEqual([]);

  await project.signoff();
  const stop = new AbortController();
  const working = work(context, { signal: stop.signal });
  await until(() => calls.length > 0);
  expect(calls).toEqual(["awake"]);
  stop.abort();
  expect(await working).toMatchObject({ exit: "parked" });
  expect(calls).toEqual(["awake", "may sleep"]);
  await context.close();
});
