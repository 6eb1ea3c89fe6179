// A driver for a test to kill: `doomed-driver.ts ROOT at-enlist|later COMMAND`.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runShell } from "../../src/workers/shell.js";

const [root = "", when, command = ""] = process.argv.slice(2);
await runShell(command, {
  worktree: root,
  directory: join(root, "worker"),
  enlist(worker) {
    writeFileSync(join(root, "manifest"), JSON.stringify(worker));
    if (when === "at-enlist") process.kill(process.pid, "SIGKILL");
  },
  signal: new AbortController().signal,
  stallAfterMs: 60_000,
  timeoutMs: 60_000,
});
