// Drover's own time per ticket, with an agent that answers at once, against the least that the same work could take.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { STATE_OF } from "../src/epic/model/steps.js";
import type { LoggedEvent } from "../src/project/log.js";
import { driveMs, drover, git, median, type Project, signedOff, timeMs } from "./driver/project.js";

const TICKETS = 10;
const ROUNDS = 3;
const AGENTS = {
  "Node script": [process.execPath, fileURLToPath(new URL("../examples/command-agent.mjs", import.meta.url))],
  "shell script": ["/bin/sh", fileURLToPath(new URL("driver/instant-agent.sh", import.meta.url))],
};

/** A seam is a ticket's move to another state, or its merge. */
function seamsIn(events: LoggedEvent[]): number {
  const states = events.flatMap((event) => (event.type === "moved" ? `${event.ticket} ${STATE_OF[event.to]}` : []));
  return new Set(states).size + events.filter(({ type }) => type === "merged").length;
}

/** The same number of agent starts, and one empty commit and push for each seam. */
function floor({ work, folder }: Project, [program = "", ...args]: string[], starts: number, seams: number): void {
  const env = { ...process.env, DROVER_ROLE: "review", DROVER_RESULT: join(folder, "result.json") };
  for (let n = 0; n < starts; n++) execFileSync(program, args, { cwd: work, env, stdio: "ignore" });
  for (let n = 0; n < seams; n++) {
    git(work, ["commit", "--allow-empty", "-m", "Seam"]);
    git(work, ["push", "origin", "HEAD:refs/heads/floor"]);
  }
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const rows = [];
  try {
    for (const [name, command] of Object.entries(AGENTS)) {
      const rounds = [];
      for (let round = 0; round < ROUNDS; round++) {
        const project = signedOff(root, TICKETS, { agent: { kind: "command", run: command } });
        const ownMs = await driveMs(project);
        const { usage } = JSON.parse(drover(project, ["status", "E1", "--json"]));
        const seams = seamsIn(JSON.parse(drover(project, ["log", "E1", "--json"])).events);
        rounds.push({
          ownMs,
          floorMs: await timeMs(() => floor(project, command, usage.runs, seams)),
          starts: usage.runs,
          seams,
        });
      }
      rows.push({
        agent: name,
        "agent starts": rounds[0]?.starts,
        seams: rounds[0]?.seams,
        "Drover, ms a ticket": Math.round(median(rounds.map(({ ownMs }) => ownMs)) / TICKETS),
        "floor, ms a ticket": Math.round(median(rounds.map(({ floorMs }) => floorMs)) / TICKETS),
        "ratio (target 2)": Number(median(rounds.map(({ ownMs, floorMs }) => ownMs / floorMs)).toFixed(2)),
      });
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
  console.log(`One whole \`drover drive\` of ${TICKETS} tickets, full process; medians of ${ROUNDS} rounds.`);
  console.table(rows);
}
