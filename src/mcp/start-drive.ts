import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "../project/context.js";
import { leavesCodeToOthers } from "../project/drive.js";
import { checkId } from "../trackers/graph.js";

/** Clients give up on a call after about a minute. */
const WAIT_MS = 20_000;
const POLL_MS = 100;

/** `log` is the file with the output of `drive --json`. */
type Started = { log: string } & (
  | { state: "driving" | "starting"; pid: number | undefined }
  | { state: "ended"; exitCode: number | null; output: string }
);

/** Starts `drive` in a session of its own, so that it outlives this server, and waits to see whether it has work. */
export async function startDrive(context: Context, drover: string[], epic?: string): Promise<Started> {
  const { home, checkout, config, ports } = context;
  if (epic !== undefined) checkId(epic, "epic");
  const share = (await leavesCodeToOthers(context, epic)) ? ["--no-deliver"] : [];
  const folder = join(home, "drives");
  mkdirSync(folder, { recursive: true });
  const log = join(folder, `${ports.id()}.log`);
  const file = openSync(log, "a", 0o600);
  const [program = "", ...args] = [...drover, "drive", "--json", ...share, ...(epic ? [epic] : [])];
  const child = spawn(program, args, {
    cwd: join(checkout.root, config.folder ?? ""),
    detached: true,
    stdio: ["ignore", file, file],
  });
  closeSync(file);
  await once(child, "spawn");
  child.unref();

  for (let waitedMs = 0; waitedMs < WAIT_MS; waitedMs += POLL_MS) {
    await ports.clock.sleep(POLL_MS);
    const output = readFileSync(log, "utf8");
    if (output.includes('"type":"run-started"')) return { state: "driving", pid: child.pid, log };
    if (child.exitCode !== null || child.signalCode !== null)
      return { state: "ended", exitCode: child.exitCode, output: output.trim(), log };
  }
  return { state: "starting", pid: child.pid, log };
}
