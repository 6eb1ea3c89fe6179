// Drover's own time per ticket in a repository of 30,000 files, against the same epic in a tiny one.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { driveMs, median, signedOff } from "./driver/project.js";

const TICKETS = 10;
const FILES = 30_000;
const ROUNDS = 3;
const agent = { kind: "command", run: ["/bin/sh", fileURLToPath(new URL("driver/instant-agent.sh", import.meta.url))] };

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const rows = [];
  try {
    for (const process of ["light", "full"]) {
      const rounds = [];
      for (let round = 0; round < ROUNDS; round++) {
        const tinyMs = await driveMs(signedOff(root, TICKETS, { agent, process }));
        rounds.push({ tinyMs, largeMs: await driveMs(signedOff(root, TICKETS, { agent, process }, FILES)) });
      }
      rows.push({
        process,
        "tiny, ms a ticket": Math.round(median(rounds.map(({ tinyMs }) => tinyMs)) / TICKETS),
        "large, ms a ticket": Math.round(median(rounds.map(({ largeMs }) => largeMs)) / TICKETS),
        "ratio (target 2.5)": Number(median(rounds.map(({ tinyMs, largeMs }) => largeMs / tinyMs)).toFixed(2)),
      });
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
  console.log(
    `One whole \`drover drive\` of ${TICKETS} tickets, first checkouts included; medians of ${ROUNDS} rounds.`,
  );
  console.table(rows);
}
