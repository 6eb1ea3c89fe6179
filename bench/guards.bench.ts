// What the guards add to Drover's own time, for tickets that change no test and an agent that answers at once.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { driveEpic } from "../src/project/drive.js";
import { openContext } from "../src/project/open.js";
import { median, signedOff, timeMs } from "./driver/project.js";

const TICKETS = 10;
const ROUNDS = 3;
const agent = { kind: "command", run: ["/bin/sh", fileURLToPath(new URL("driver/instant-agent.sh", import.meta.url))] };

/** Two drives differ by more than the guards cost, so their time is taken within one. With one lane, nothing overlaps it. */
async function drive(root: string, tickets: number, config: object): Promise<{ guardsMs: number; restMs: number }> {
  const { work, env } = signedOff(root, tickets, { agent, ...config });
  process.env.DROVER_STATE_DIR = env.DROVER_STATE_DIR;
  const context = await openContext(work);
  let guardsMs = 0;
  const timed =
    (call: (...args: unknown[]) => Promise<unknown>) =>
    async (...args: unknown[]) => {
      const began = performance.now();
      const answer = await call(...args);
      guardsMs += performance.now() - began;
      return answer;
    };
  context.ports.inspector = new Proxy(context.ports.inspector, {
    get: (real, name) => timed(Reflect.get(real, name).bind(real)),
  });
  const wholeMs = await timeMs(async () => {
    const { epic, reason } = await driveEpic(context, {}, () => undefined);
    if (epic?.verdicts.length !== tickets) throw new Error(`The epic did not finish: ${reason}`);
  });
  await context.close();
  return { guardsMs, restMs: wholeMs - guardsMs };
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const rows = [];
  try {
    // This process compiles the source as it loads it, which an installed Drover does not.
    await drive(root, 1, { process: "full" });
    for (const process of ["full", "light"]) {
      const rounds = [];
      for (let round = 0; round < ROUNDS; round++) rounds.push(await drive(root, TICKETS, { process }));
      rows.push({
        process,
        "guards, ms a ticket": Math.round(median(rounds.map(({ guardsMs }) => guardsMs)) / TICKETS),
        "the rest, ms a ticket": Math.round(median(rounds.map(({ restMs }) => restMs)) / TICKETS),
        "added, % (target 5)": Number(
          median(rounds.map(({ guardsMs, restMs }) => (100 * guardsMs) / restMs)).toFixed(1),
        ),
      });
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
  console.log(`One drive of ${TICKETS} tickets with the default guards; medians of ${ROUNDS} rounds.`);
  console.table(rows);
}
