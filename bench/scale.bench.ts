// `status`, the no-op guard and an append on an epic of 1,000 tickets and 30,000 events, against one of 10 tickets.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Event } from "../src/epic/model/events.js";
import { LANE_STEPS } from "../src/epic/model/steps.js";
import { formatEntry } from "../src/journal/format.js";
import { openJournal } from "../src/journal/journal.js";
import { openContext } from "../src/project/open.js";
import { drover, git, median, type Project, signedOff, timeMs } from "./driver/project.js";

const ROUNDS = 9;
const EVENTS_PER_TICKET = 30;

/** A made-up past in which every ticket was merged and judged, with a branch each, but for the last, which is held. */
function aged(root: string, tickets: number): Project {
  const project = signedOff(root, tickets, { agent: { kind: "command", run: ["true"] } });
  const sha = git(project.remote, ["rev-parse", "main"]);
  const claim = { run: "past", host: "past", leaseId: "past", token: 0, storeId: "past" };
  const entries: Event[][] = [
    [
      { type: "run-started", ...claim, guard: "", tookOverFrom: null },
      { type: "branch-set", sha },
    ],
  ];
  const refs = ["epic/E1"];
  for (let n = 1; n < tickets; n++) {
    const ticket = `T${n}`;
    for (const step of LANE_STEPS.slice(0, (EVENTS_PER_TICKET - 3) / 3)) {
      const job = { ticket, step, dispatch: `${ticket}-${step}` };
      const text = "What the agent said of its work. ".repeat(5);
      entries.push(
        [{ type: "step-started", ...job }],
        [
          { type: "step-ended", ...job, outcome: "passed", text },
          { type: "moved", ticket, to: step },
        ],
      );
    }
    const lists = { flags: [], findings: [], decisions: [], affects: [], delta: [] };
    entries.push([
      { type: "committed", ticket, head: sha, base: sha, by: "agent", conflicts: [] },
      { type: "merged", ticket, sha, found: false },
    ]);
    entries.push([{ type: "verdict", sha, verdict: "ALIGNED", summary: "It fits the intent.", ...lists }]);
    refs.push(`ticket/E1/${ticket}`);
  }
  entries.push([
    { type: "held", ticket: `T${tickets}` },
    { type: "run-ended", exit: "parked", reason: "", brief: "" },
  ]);

  const commits = entries.map((events, index) => {
    const message = formatEntry({
      version: 1,
      nonce: `${index}`,
      at: new Date().toISOString(),
      by: { kind: "driver", run: "past" },
      events,
    });
    const from = index === 0 ? "from refs/heads/drover/journal/E1^0\n" : "";
    return `commit refs/heads/drover/journal/E1\ncommitter B <b@example.com> ${1_800_000_000 + index} +0000\ndata ${Buffer.byteLength(message)}\n${message}${from}\n`;
  });
  git(
    project.remote,
    ["fast-import", "--quiet"],
    [...commits, ...refs.map((ref) => `reset refs/heads/${ref}\nfrom ${sha}\n\n`)].join(""),
  );
  return project;
}

/** Runs the command, and gives its time and its peak memory. */
async function measure(project: Project, args: string[], expected: string): Promise<{ ms: number; mb: number }> {
  const peak = join(project.folder, "peak");
  const hook = `import{writeFileSync as w}from"node:fs";process.on("exit",()=>w(${JSON.stringify(peak)},""+process.resourceUsage().maxRSS))`;
  let output = "";
  const ms = await timeMs(() => {
    output = drover(project, [...args, "--json"], ["--import", `data:text/javascript,${encodeURIComponent(hook)}`]);
  });
  if (!output.includes(expected)) throw new Error(`${args[0]} did not say ${expected}: ${output.slice(0, 500)}`);
  return { ms, mb: Number(readFileSync(peak, "utf8")) / 1024 };
}

async function appender(project: Project): Promise<() => Promise<{ ms: number; mb: number }>> {
  const before = process.env;
  process.env = project.env;
  const { ports } = await openContext(project.work).finally(() => Object.assign(process, { env: before }));
  const journal = await openJournal(ports, "E1");
  const append = (): Promise<boolean> => journal.append({ kind: "person", name: "Bench" }, () => [{ type: "resumed" }]);
  return async () => ({ ms: await timeMs(append), mb: 0 });
}

export async function run(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  try {
    const projects = [aged(root, 10), aged(root, 1000)];
    const rows: object[] = [];
    const compare = async (
      name: string,
      target: number | string,
      rounds: number,
      samplers: (() => Promise<{ ms: number; mb: number }>)[],
    ): Promise<void> => {
      const samples = samplers.map(() => [] as { ms: number; mb: number }[]);
      for (let round = 0; round < rounds; round++)
        for (const [index, sample] of samplers.entries()) samples[index]?.push(await sample());
      const [small = 0, large = 0] = samples.map((each) => median(each.map(({ ms }) => ms)));
      const peak = Math.round(Math.max(...samples.flat().map(({ mb }) => mb)));
      rows.push({
        name,
        "10 tickets, ms": Math.round(small),
        "1,000 tickets, ms": Math.round(large),
        ratio: Number((large / small).toFixed(2)),
        target,
        "peak MB (target 300)": peak || "",
      });
    };
    const status = projects.map((project) => () => measure(project, ["status", "E1"], '"kind":"hold"'));
    await compare("first status, reading the whole journal", "", 1, status);
    await compare("status", 3, ROUNDS, status);
    await compare(
      "no-op guard",
      3,
      ROUNDS,
      projects.map((project) => () => measure(project, ["drive"], '"exit":"no-op"')),
    );
    const appenders = [];
    for (const project of projects) appenders.push(await appender(project));
    await compare("append", 1.5, 5 * ROUNDS, appenders);
    // For each push, git's server side reads every ref, and a loose one is a file of its own.
    for (const { remote } of projects) git(remote, ["pack-refs", "--all"]);
    await compare("append, once the remote has packed its refs", "", 5 * ROUNDS, appenders);
    const events = projects.map((project) => JSON.parse(drover(project, ["log", "E1", "--json"])).events.length);
    console.log(`Journals of ${events.join(" and ")} events; medians of interleaved runs.`);
    console.table(rows);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
