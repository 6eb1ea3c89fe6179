import { join } from "node:path";
import { expect, test } from "vitest";
import { parseSavedList } from "../../../src/leases/forks/saved-list.js";
import { PROVE_TITLE, titleReader } from "../../../src/leases/forks/title.js";
import { measureWaste, type PullRequestRecord } from "../../../src/leases/forks/waste.js";
import { drover } from "../../support/cli.js";
import { scratch, writeFiles } from "../../support/repository.js";

const LIST = [
  ["prove(a): first", "MERGED", true, "2026-06-10T09:00:00Z"],
  ["prove(a): second", "CLOSED", true, null],
  ["prove(a): third", "CLOSED", false, null],
  ["prove(b): ours", "closed", false, "2026-06-10T09:00:00Z"],
  ["prove(b): ours again", "CLOSED", false, null],
  ["prove(c): waiting", "OPEN", true, "0001-01-01T00:00:00Z"],
  ["docs: mention prove(a):", "CLOSED", true, null],
].map(([title, state, isCrossRepository, mergedAt], index) => ({
  number: index + 1,
  title,
  state,
  isCrossRepository,
  mergedAt,
}));

const forks = (total: number, closed: number, units = total): PullRequestRecord[] =>
  Array.from({ length: total }, (_, number) => ({
    number,
    title: `prove(u${number % units}):`,
    state: number < closed ? "closed" : "merged",
    fromFork: true,
  }));

test("a saved list gives the report, however it was saved", async () => {
  const folder = scratch();
  writeFiles(folder, { "prs.json": `\ufeff${JSON.stringify([...LIST, LIST[1]], null, 2).replaceAll("\n", "\r\n")}` });
  const { stdout } = await drover(["forks", "waste", "--from", join(folder, "prs.json"), "--json"]);
  expect(JSON.parse(stdout)).toEqual({
    prove_prs: 6,
    fork_prove_prs: 3,
    fork_merged: 1,
    fork_open: 1,
    fork_closed_unmerged: 1,
    fork_waste_ratio: 0.3333,
    goals_with_multiple_prove_prs: 2,
    goals_with_fork_collision: 1,
    estimated_wasted_gate_a_runs: 1,
    top_collisions: [{ goal: "a", prs: 3, fork_prs: 2, numbers: [1, 2, 3] }],
    next_step_justified: false,
    recommendation: expect.stringContaining("Keep measuring"),
  });
});

test.each([
  [0, 0, 0, false],
  [19, 19, 1, false],
  [20, 4, 0.2, false],
  [20, 5, 0.25, true],
])("%i fork pull requests with %i wasted give a ratio of %f; a next step: %s", (total, closed, ratio, justified) => {
  expect(measureWaste(forks(total, closed), PROVE_TITLE)).toMatchObject({
    fork_waste_ratio: ratio,
    next_step_justified: justified,
  });
});

test("at most ten collisions are listed, worst first", () => {
  const { top_collisions, goals_with_fork_collision } = measureWaste(forks(25, 0, 12), PROVE_TITLE);
  expect([goals_with_fork_collision, ...top_collisions.map(({ prs }) => prs)]).toEqual([12, 3, ...Array(9).fill(2)]);
});

test("a title pattern is plain text with one <unit>", () => {
  expect(["prove(f(x)): y", "prove(): y", "prove(x)"].map(titleReader(PROVE_TITLE))).toEqual([
    "f(x)",
    undefined,
    undefined,
  ]);
  expect(["[.*] T1 and more", "[.*] T2", "[ab] T3"].map(titleReader("[.*] <unit>"))).toEqual(["T1", "T2", undefined]);
  expect(() => titleReader("prove:")).toThrow("exactly once");
});

test.each([
  ["", "not JSON"],
  ["{}", "the list"],
  [JSON.stringify([LIST[0], { ...LIST[1], isCrossRepository: undefined }]), 'entry 2, "isCrossRepository"'],
  [Buffer.from("\ufeff[]", "utf16le"), "UTF-8"],
])("a bad list is refused with its cause (%#)", (content, cause) => {
  expect(() => parseSavedList(Buffer.from(content), "prs.json")).toThrow(cause);
});
