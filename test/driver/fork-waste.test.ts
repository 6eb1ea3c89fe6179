import { expect, test } from "vitest";
import type { Entry, Event } from "../../src/epic/model/events.js";
import { attemptsIn, timedWaste } from "../../src/epic/views/fork-waste.js";

const record = { title: "", description: "", blockedBy: [], priority: null, labels: [], files: [], source: "" };
const base = "0".repeat(40);
const of = (owner: string, digit: string) => ({ ticket: "T1", owner, sha: digit.repeat(40), pullRequest: null });
const [ada, adaAgain, bob] = [of("ada", "a"), of("ada", "c"), of("bob", "b")];

const admitted = (source: typeof ada): Event => ({ type: "fork-admitted", ...source });
const refused = (source: typeof ada, reason: string, final = true): Event => ({
  type: "fork-refused",
  ...source,
  reason,
  why: "",
  final,
});
const started = (step): Event => ({ type: "step-started", ticket: "T1", step, dispatch: step });
const ended = (step, outcome): Event => ({ type: "step-ended", ticket: "T1", step, dispatch: step, outcome, text: "" });
const verified: Event = { type: "fork-verified", ticket: "T1", base, flake: false };

/** Each line is the second at which an entry was written, and its events. */
function wasteOf(...lines: [number, ...Event[]][]) {
  const first: Event = { type: "ticket-recorded", ticket: "T1", record: { ...record, state: "open" } };
  const entries = [[0, first] as const, ...lines].map(
    ([second, ...events]): Entry => ({
      version: 1,
      nonce: "",
      at: new Date(second * 1000).toISOString(),
      by: { kind: "driver", run: "r" },
      events,
    }),
  );
  return timedWaste(attemptsIn("E1", entries));
}

test("verifying is timed, at the merge too; a review is not, and the winner's time is no waste", () => {
  expect(
    wasteOf(
      [1, admitted(ada), admitted(bob)],
      [10, started("fork-verify")],
      [17, ended("fork-verify", "stopped"), refused(ada, "verify")],
      [20, started("fork-verify")],
      [50, ended("fork-verify", "passed"), verified],
      [50, started("fork-review")],
      [500, ended("fork-review", "passed")],
      [500, started("fork-merge")],
      [700, ended("fork-merge", "passed"), verified, { type: "fork-merged", ...bob }],
    ),
  ).toMatchObject({
    fork_merged: 1,
    fork_closed_unmerged: 1,
    fork_waste_ratio: 0.5,
    verifier_runs: 3,
    verifier_ms: 237_000,
    estimated_wasted_gate_a_runs: 1,
    wasted_verifier_ms: 7000,
    top_collisions: [{ goal: "E1/T1", prs: 2, fork_prs: 2, numbers: [2, 2] }],
  });
});

test("a refusal at admission, a conflict and a merge with no new verify cost no run", () => {
  expect(
    wasteOf(
      [1, refused(ada, "path"), admitted(adaAgain), admitted(bob)],
      [2, started("fork-verify")],
      [3, ended("fork-verify", "stopped"), refused(adaAgain, "conflict")],
      [4, started("fork-merge")],
      [5, ended("fork-merge", "passed"), { type: "fork-merged", ...bob }],
    ),
  ).toMatchObject({ fork_closed_unmerged: 2, verifier_runs: 0, estimated_wasted_gate_a_runs: 0 });
});

test("a run ends when its commit is withdrawn, and one whose driver died has no time", () => {
  expect(
    wasteOf(
      [1, admitted(ada)],
      [2, started("fork-verify")],
      [90_000, ended("fork-verify", "crashed")],
      [90_001, started("fork-verify")],
      [90_004, refused(ada, "withdrawn"), admitted(adaAgain)],
    ),
  ).toMatchObject({ fork_open: 1, verifier_runs: 2, wasted_verifier_ms: 3000, goals_with_multiple_prove_prs: 0 });
});

test("a commit that is put off counts once, and is open until its ticket ends; the project's own work is a rival", () => {
  const own: Event = { type: "committed", ticket: "T1", head: base, base, by: "agent", conflicts: [] };
  const lines: [number, Event][] = [
    [1, refused(ada, "sandbox", false)],
    [2, admitted(ada)],
    [3, refused(ada, "paused", false)],
    [4, own],
  ];
  expect(wasteOf(...lines)).toMatchObject({ prove_prs: 2, fork_open: 1, goals_with_fork_collision: 1 });
  expect(wasteOf(...lines, [5, { type: "cancelled", ticket: "T1", why: "" }])).toMatchObject({
    fork_open: 0,
    fork_closed_unmerged: 1,
  });
});
