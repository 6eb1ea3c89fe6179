import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { LoggedEvent } from "../../src/project/log.js";
import type { EpicStatus } from "../../src/project/status.js";
import { pathsIn } from "../support/damage.js";
import type { Project } from "../support/project.js";

/**
 * Each step of the stand-in. An author leaves a file of its own, and looks for those of its ticket's earlier authors.
 * A worker whose driver has died never ends by itself.
 */
export const SCRIPT = `
dispatch=\${DROVER_RESULT%/exchange/*}
dispatch=\${dispatch##*/}
echo "$dispatch" >>"$STAND_IN/dispatches"
case $DROVER_ROLE in implement | test | docs)
  for file in $(grep -s "^$DROVER_TICKET" "$STAND_IN/written"); do
    [ -e "$file" ] || echo "$file" >>"$STAND_IN/missed"
  done
  echo "$step" >"$DROVER_TICKET-$dispatch" || exit 1
  echo "$DROVER_TICKET-$dispatch" >>"$STAND_IN/written"
esac
sleep 0.2
kill -0 $PPID 2>/dev/null || stop_at orphaned
`;

/** The files of agents that need not be merged. */
export interface Excused {
  /** Seen on a `saved/` branch. */
  saved: string[];
  /** Never pushed, and in a worktree that the soak deleted. */
  destroyed: string[];
}

/** What the journal, the remote and the stand-in's notes say of an epic that has been driven to its end. */
export function evidenceOf(project: Project, events: LoggedEvent[], status: EpicStatus, excused: Excused) {
  const notes = (name: string) => {
    const path = join(project.agent.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  };
  const lines = (...args: string[]) =>
    status.state === "ready-for-human-merge" ? project.git(...args).split("\n") : [];
  return {
    ...excused,
    events,
    status,
    written: notes("written"),
    missed: notes("missed"),
    dispatches: notes("dispatches"),
    merged: lines("ls-tree", "--name-only", "epic/E1"),
    trailers: lines("log", "--first-parent", "--format=%(trailers:key=Drover-Ticket,valueonly)", "epic/E1"),
    baseCommits: Number(project.git("rev-list", "--count", "main")),
    treeOf: (sha: string | null) => project.git("rev-parse", `${sha}^{tree}`),
    /** What git wrote in the repository that the state directory lies in. */
    strays: pathsIn(join(dirname(project.state), ".git"), /^(index|objects\/\w\w|refs\/\w+\/.+)$/),
  };
}

export type Evidence = ReturnType<typeof evidenceOf>;

export function faultsIn(evidence: Evidence) {
  const { events, status, treeOf } = evidence;
  if (status.state !== "ready-for-human-merge") return [`It is ${status.state}: ${JSON.stringify(status.waitingOn)}`];
  const faults: string[] = [];
  const expect = (holds: unknown, fault: string) => holds || faults.push(fault);

  const excused = new Set([...evidence.saved, ...evidence.destroyed]);
  for (const file of evidence.missed) expect(excused.has(file), `${file} did not reach the next attempt.`);
  for (const file of evidence.written)
    expect(
      evidence.merged.includes(file) || excused.has(file),
      `${file} was written, and is neither merged nor saved.`,
    );

  const unused = new Set(events.flatMap((event) => (event.type === "step-started" ? event.dispatch : [])));
  for (const id of evidence.dispatches) expect(unused.delete(id), `The dispatch ${id} ran twice, or off the record.`);

  const passed = new Set<string>();
  for (const event of events) {
    if (event.type !== "step-started" && event.type !== "step-ended") continue;
    const step = `${event.ticket ?? "E1"} ${event.step}`;
    if (event.type === "step-started") expect(!passed.has(step), `${step} ran again after it had passed.`);
    else if (event.outcome === "passed" && event.step !== "coherence") passed.add(step);
    // The stand-in never fails by itself. Only a third kill in one step may cost an attempt.
    else if (event.outcome === "failed")
      expect(event.text.startsWith("The run ended"), `${step} spent an attempt: ${event.text}`);
  }

  for (const { id, mergeSha } of status.tickets) {
    const proof = events.findLast((event) => event.type === "verified" && event.ticket === id);
    const verdicts = events.filter((event) => event.type === "verdict" && event.sha === mergeSha);
    expect(evidence.trailers.filter((line) => line === id).length === 1, `${id} was not merged exactly once.`);
    expect(proof && "sha" in proof && treeOf(proof.sha) === treeOf(mergeSha), `${id} was merged unverified.`);
    expect(verdicts.length === 1, `${id} has ${verdicts.length} verdicts.`);
  }
  expect(evidence.baseCommits === 1, "The base branch moved.");
  expect(status.driver === null, "The driver's lease is still held.");
  expect(evidence.strays.length === 0, `Git wrote in the repository above the state directory: ${evidence.strays}`);
  return faults;
}

/** One command, once it has ended. */
export interface Ended {
  /** Undefined if the soak killed it. */
  exitCode?: number;
  output: string;
  hung?: boolean;
  /** The workers of earlier drivers that were alive when it dispatched, or ended. */
  survivors?: number[];
  /** The mount that was filled while it ran, if the epic was then left unfinished. */
  stoppedByDisk?: string;
}

export function faultsOfCommand({ exitCode = 0, output, hung, survivors = [], stoppedByDisk }: Ended) {
  const falseName = /.*(Check the network|Cannot reach|Trying again|ENOSPC).*/.exec(output)?.[0];
  const namesDisk = !stoppedByDisk || output.includes(`The disk at ${stoppedByDisk} is full`);
  return [
    ...survivors.map((pid) => `The worker ${pid} survived its successor's boot.`),
    ...(hung ? ["A driver hung."] : []),
    ...(exitCode === 0 ? [] : [`A command exited with ${exitCode}: ${output.slice(-1000)}`]),
    ...(falseName ? [`A fault had a false name: ${falseName.slice(0, 1000)}`] : []),
    ...(namesDisk ? [] : [`A full disk was not named: ${output.slice(-1000)}`]),
  ];
}
