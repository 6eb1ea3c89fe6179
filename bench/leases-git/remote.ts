import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

export const DELAY_MS = 100;
const IDENTITY = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];

let root = "";
export const folder = () => mkdtempSync(join(root, "d-"));

/** In a session of its own, like Drover's, since Linux may share out the cores by session. */
export async function git(directory: string, ...args: string[]) {
  const child = spawn("git", [...IDENTITY, "-C", directory, ...args], {
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [[exitCode], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]);
  if (exitCode !== 0) throw new Error(`git ${args.join(" ")} failed: ${stderr}`);
}

export async function bareRemote() {
  const directory = folder();
  await git(directory, "init", "--bare", "--initial-branch=claims");
  // A forge does its housekeeping on other machines.
  await git(directory, "config", "receive.autogc", "false");
  return directory;
}

/** While `use` runs, `folder` works, and `ssh://slow/PATH` is that path on this disk with a delay for each connection. */
export async function withSlowRemotes(use: () => Promise<void>) {
  root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const environment = { ...process.env };
  // Stands in for ssh: it waits, then runs git's server side on this machine.
  const script = `#!/bin/sh\nsleep ${DELAY_MS / 1000}\nfor last; do :; done\neval "exec $last"\n`;
  writeFileSync(join(root, "slow"), script, { mode: 0o755 });
  Object.assign(process.env, { GIT_SSH: join(root, "slow"), GIT_SSH_VARIANT: "ssh" });
  delete process.env.GIT_SSH_COMMAND;
  try {
    await use();
  } finally {
    for (const name of ["GIT_SSH", "GIT_SSH_VARIANT"]) delete process.env[name];
    Object.assign(process.env, environment);
    rmSync(root, { recursive: true, force: true });
  }
}
