// How many pushes the remote gets for each further light ticket, leases included. It counts, so load does not matter.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { driveMs, signedOff } from "./driver/project.js";

const TICKETS = 6;
const agent = { kind: "command", run: ["/bin/sh", fileURLToPath(new URL("driver/instant-agent.sh", import.meta.url))] };

async function pushesOf(root: string, tickets: number, config: object): Promise<number> {
  const project = signedOff(root, tickets, { agent, process: "light", overlap: "allow", ...config });
  // Git runs this hook once for each push, in the remote's folder.
  writeFileSync(join(project.remote, "hooks", "pre-receive"), "#!/bin/sh\ncat >/dev/null; echo >>pushes\n", {
    mode: 0o755,
  });
  await driveMs(project);
  return readFileSync(join(project.remote, "pushes")).length;
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const rows = [];
  try {
    for (const lanes of [1, 3]) {
      const one = await pushesOf(root, 1, { lanes });
      const many = await pushesOf(root, TICKETS, { lanes });
      rows.push({
        lanes,
        "1 ticket": one,
        [`${TICKETS} tickets`]: many,
        "each further (target 8)": (many - one) / (TICKETS - 1),
      });
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
  console.log("Pushes in one whole `drover drive`.");
  console.table(rows);
}
