import { expect, test } from "vitest";
import { filesTracker } from "../../src/trackers/files.js";
import { parseTickets } from "../../src/trackers/files-format.js";
import { scratch, writeFiles } from "../support/repository.js";

test.each([
  ["Critical", 0],
  ["high", 1],
  ["🔴 High priority", 1],
  ["normal", 2],
  ["P2 - Medium", 2],
  ["LOW", 3],
  ["very low", 4],
  ["none", null],
  ["1_000", 1000],
])("the priority %s is %s", (typed, priority) => {
  const { tickets } = parseTickets([{ id: "T1", source: "T1.md", text: `---\npriority: ${typed}\n---\n` }]);
  expect(tickets[0].priority).toBe(priority);
});

test("a key that asks for what Drover cannot do gets a warning, and one that only describes does not", async () => {
  const root = scratch();
  writeFiles(root, {
    "epics/E1/epic.md": "---\nbase_branch: next\n---\n# E\n",
    "epics/E1/T1.md": "---\nRepo: acme/api\nassignee: me\nconflicts_with: []\nx-model: big\n---\n# T\n",
  });
  expect((await filesTracker(root, "epics").read("E1")).warnings).toEqual([
    expect.stringContaining('epics/E1/epic.md: the key "base_branch" does nothing.'),
    'epics/E1/T1.md: the key "Repo" does nothing. Every ticket is worked on in this repository.',
  ]);
});
