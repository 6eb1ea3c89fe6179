// The same epic of independent tickets on one lane and on six. It takes about six minutes, nearly all of it asleep.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { drover, signedOff, timeMs } from "./driver/project.js";

const TICKETS = 12;
const IMPLEMENT_SECONDS = 20;
const AGENT = ["/bin/sh", fileURLToPath(new URL("lanes/slow-agent.sh", import.meta.url)), `${IMPLEMENT_SECONDS}`];

async function secondsOn(root: string, lanes: number): Promise<number> {
  const project = signedOff(root, TICKETS, { lanes, agent: { kind: "command", run: AGENT } });
  const ms = await timeMs(() => drover(project, ["drive"]));
  const { state } = JSON.parse(drover(project, ["status", "E1", "--json"]));
  if (state !== "ready-for-human-merge") throw new Error(`On ${lanes} lanes the epic ended as ${state}.`);
  return ms / 1000;
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  try {
    const six = await secondsOn(root, 6);
    const one = await secondsOn(root, 1);
    const row = (lanes: number, seconds: number): object => ({
      lanes,
      seconds: Number(seconds.toFixed(1)),
      "least possible": Math.ceil(TICKETS / lanes) * IMPLEMENT_SECONDS,
      "speed-up (target 3.5)": Number((one / seconds).toFixed(2)),
    });
    console.log(
      `One whole \`drover drive\` of ${TICKETS} tickets, full process, ${IMPLEMENT_SECONDS} s to implement each.`,
    );
    console.table([row(1, one), row(6, six)]);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
