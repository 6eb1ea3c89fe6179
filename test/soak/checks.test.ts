import { expect, test } from "vitest";
import { type Ended, type Evidence, faultsIn, faultsOfCommand } from "./checks.js";

const started = (dispatch: string) => ({ type: "step-started", ticket: "T1", step: "implement", dispatch });
const ended = (outcome: string, text = "") => ({ type: "step-ended", ticket: "T1", step: "implement", outcome, text });
const VERIFIED = { type: "verified", ticket: "T1", sha: "tested" };
const VERDICT = { type: "verdict", sha: "merge" };
const EVENTS = [started("a"), ended("passed"), VERIFIED, VERDICT];
const STATUS = { state: "ready-for-human-merge", driver: null, tickets: [{ id: "T1", mergeSha: "merge" }] };

function faultsWith(change: object) {
  const sound = {
    events: EVENTS,
    status: STATUS,
    written: ["T1-a"],
    missed: [],
    dispatches: ["a"],
    merged: ["T1-a"],
    saved: [],
    destroyed: [],
    trailers: ["T1"],
    baseCommits: 1,
    treeOf: () => "one tree",
    strays: [],
  };
  return faultsIn({ ...sound, ...change } as unknown as Evidence);
}

test.each<[string, object]>([
  ["nothing went wrong", {}],
  ["a file is on a saved branch", { merged: [], missed: ["T1-a"], saved: ["T1-a"] }],
  ["a file's only copy was deleted", { merged: [], missed: ["T1-a"], destroyed: ["T1-a"] }],
  ["a third kill cost an attempt", { events: [ended("failed", "The run ended before this step did."), ...EVENTS] }],
])("an epic has no fault if %s", (_case, change) => {
  expect(faultsWith(change)).toEqual([]);
});

test.each<[string, object]>([
  ["It is active", { status: { ...STATUS, state: "active" } }],
  ["T1-a did not reach the next attempt", { missed: ["T1-a"] }],
  ["T1-a was written, and is neither merged nor saved", { merged: [], saved: ["T1-b"], destroyed: ["T1-c"] }],
  ["The dispatch a ran twice", { dispatches: ["a", "a"] }],
  ["The dispatch b ran twice, or off the record", { dispatches: ["b"] }],
  ["T1 implement ran again after it had passed", { events: [...EVENTS, started("b")] }],
  ["T1 implement spent an attempt", { events: [ended("failed", "The agent exited with code 1."), ...EVENTS] }],
  ["T1 was not merged exactly once", { trailers: ["T1", "T1"] }],
  ["T1 was not merged exactly once", { trailers: [] }],
  ["T1 was merged unverified", { treeOf: (sha: string) => sha }],
  ["T1 was merged unverified", { events: EVENTS.filter((event) => event !== VERIFIED) }],
  ["T1 has 2 verdicts", { events: [...EVENTS, VERDICT] }],
  ["The base branch moved", { baseCommits: 2 }],
  ["The driver's lease is still held", { status: { ...STATUS, driver: {} } }],
  ["Git wrote in the repository above", { strays: ["index"] }],
])("the soak finds that %s", (fault, change) => {
  expect(faultsWith(change)).toEqual([expect.stringContaining(fault)]);
});

test("a command has no fault if it is killed, or parks and names the disk", () => {
  expect(faultsOfCommand({ output: "" })).toEqual([]);
  expect(faultsOfCommand({ exitCode: 0, output: "The disk at /small is full", stoppedByDisk: "/small" })).toEqual([]);
});

test.each<[string, Partial<Ended>]>([
  ["The worker 7 survived", { survivors: [7] }],
  ["A driver hung", { hung: true }],
  ["A command exited with 4", { exitCode: 4 }],
  ["A fault had a false name", { output: "Check the network and the remote" }],
  ["A fault had a false name", { output: "ENOSPC: no space left on device, write" }],
  ["A full disk was not named", { output: "The disk at /other is full", stoppedByDisk: "/small" }],
])("the soak finds that %s", (fault, change) => {
  expect(faultsOfCommand({ exitCode: 0, output: "", ...change })).toEqual([expect.stringContaining(fault)]);
});
