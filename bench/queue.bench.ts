// 24 independent tickets on 12 lanes, with slow checks. It takes about fifteen minutes, nearly all of it asleep.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { driveMs, drover, signedOff } from "./driver/project.js";

const TICKETS = 24;
/** An agent takes 2 s, `setup` 3, `verify` 5 and a coherence review 4. This is their sum, on one lane. */
const ONE_LANE_SECONDS = 475;
const AGENT = fileURLToPath(new URL("queue/agent.sh", import.meta.url));
/** A ticket that fails only in the queue lists the tickets that it was written beside. */
const EXPECTATIONS = 'for file in *.expects; do [ ! -e "$file" ] || ls T*.txt | cmp -s - "$file" || exit 1; done';

interface Trouble {
  failEvery?: number;
  decideEvery?: number;
}

interface Measured {
  seconds: number;
  count(what: "setup" | "verify" | "coherence" | "fix"): number;
}

async function measure(
  root: string,
  coherence: string,
  { failEvery = 0, decideEvery = 0 }: Trouble,
): Promise<Measured> {
  const log = join(mkdtempSync(join(root, "log-")), "runs");
  const project = signedOff(root, TICKETS, {
    process: "light",
    overlap: "allow",
    lanes: 12,
    coherence,
    setupWhen: ["lock"],
    setup: `echo setup >>'${log}'; sleep 3`,
    verify: `echo verify >>'${log}'; sleep 5; ${EXPECTATIONS}`,
    agent: { kind: "command", run: ["/bin/sh", AGENT, log, `${failEvery}`, `${decideEvery}`] },
  });
  const seconds = (await driveMs(project)) / 1000;
  const { register } = JSON.parse(drover(project, ["status", "E1", "--json"]));
  if (register.length !== TICKETS) throw new Error(`Only ${register.length} merges have a verdict.`);
  const runs = readFileSync(log, "utf8").split("\n");
  return { seconds, count: (what) => runs.filter((line) => line === what).length };
}

function rounded(value: number): number {
  return Number(value.toFixed(2));
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const inBothModes = async (trouble: Trouble): Promise<Record<"serial" | "ahead", Measured>> => ({
    serial: await measure(root, "serial", trouble),
    ahead: await measure(root, "ahead", trouble),
  });
  const modes = ["serial", "ahead"] as const;
  try {
    const calm = await inBothModes({});
    console.log(`${TICKETS} tickets on 12 lanes, against the ${ONE_LANE_SECONDS} s that one lane sleeps.`);
    console.table(
      modes.map((coherence) => ({
        coherence,
        seconds: rounded(calm[coherence].seconds),
        "speed-up": rounded(ONE_LANE_SECONDS / calm[coherence].seconds),
        target: coherence === "serial" ? 3.1 : 5.5,
        "setups (at most 30)": calm[coherence].count("setup"),
        "verifies (at most 50)": calm[coherence].count("verify"),
      })),
    );

    const failing = await inBothModes({ failEvery: 6 });
    console.log("One ticket in six fails only in the queue. Each fix needs two verifies, and any more are wasted.");
    console.table(
      modes.map((coherence) => {
        const { seconds, count } = failing[coherence];
        return {
          coherence,
          seconds: rounded(seconds),
          "share of the speed (target 0.7)": rounded(calm[coherence].seconds / seconds),
          fixes: count("fix"),
          "wasted verifies": count("verify") - calm[coherence].count("verify") - 2 * count("fix"),
        };
      }),
    );

    const deciding = await inBothModes({ decideEvery: 3 });
    console.log("One verdict in three records a decision that may affect any ticket.");
    console.table(
      modes.map((coherence) => ({
        coherence,
        seconds: rounded(deciding[coherence].seconds),
        "time against serial (at most 1)": rounded(deciding[coherence].seconds / deciding.serial.seconds),
        "wasted reviews": deciding[coherence].count("coherence") - TICKETS,
      })),
    );
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
