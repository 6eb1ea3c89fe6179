import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { LoggedEvent } from "../../src/driver/log.js";
import type { EpicStatus } from "../../src/driver/status.js";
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
  echo "$step" >"$DROVER_TICKET-$dispatch"
  echo "$DROVER_TICKET-$dispatch" >>"$STAND_IN/written"
esac
sleep 0.2
kill -0 $PPID 2>/dev/null || stop_at orphaned
`;

/** What is wrong with an epic that has been driven to its end, by the journal, the remote and the stand-in's notes. */
export function faultsIn(project: Project, events: LoggedEvent[], status: EpicStatus) {
  if (status.state !== "ready-for-human-merge") return [`It is ${status.state}: ${JSON.stringify(status.waitingOn)}`];
  const notes = (name: string) => {
    const path = join(project.agent.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  };
  const faults = notes("missed").map((file) => `${file} did not reach the next attempt.`);
  const expect = (holds: unknown, fault: string) => holds || faults.push(fault);

  const files = project.git("ls-tree", "--name-only", "epic/E1").split("\n");
  for (const file of notes("written")) expect(files.includes(file), `${file} was written, and is not merged.`);

  const unused = new Set(events.flatMap((event) => (event.type === "step-started" ? event.dispatch : [])));
  for (const id of notes("dispatches")) expect(unused.delete(id), `The dispatch ${id} ran twice, or off the record.`);

  const passed = new Set<string>();
  for (const event of events) {
    if ((event.type !== "step-started" && event.type !== "step-ended") || event.step === "coherence") continue;
    const step = `${event.ticket ?? "E1"} ${event.step}`;
    if (event.type === "step-started") expect(!passed.has(step), `${step} ran again after it had passed.`);
    else if (event.outcome === "passed") passed.add(step);
  }

  const trailers = project.git("log", "--first-parent", "--format=%(trailers:key=Drover-Ticket,valueonly)", "epic/E1");
  const treeOf = (sha: string | null) => project.git("rev-parse", `${sha}^{tree}`);
  for (const { id, mergeSha } of status.tickets) {
    const proof = events.findLast((event) => event.type === "verified" && event.ticket === id);
    const verdicts = events.filter((event) => event.type === "verdict" && event.sha === mergeSha);
    expect(trailers.split("\n").filter((line) => line === id).length === 1, `${id} was not merged exactly once.`);
    expect(proof && "sha" in proof && treeOf(proof.sha) === treeOf(mergeSha), `${id} was merged unverified.`);
    expect(verdicts.length === 1, `${id} has ${verdicts.length} verdicts.`);
  }
  expect(project.git("rev-list", "--count", "main") === "1", "The base branch moved.");
  expect(status.driver === null, "The driver's lease is still held.");
  return faults;
}
