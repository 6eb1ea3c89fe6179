import { expect, test } from "vitest";
import { markedDone } from "../../src/trackers/files-mark-done.js";

const marked = (text: string) => markedDone(text, "T1", "epics/E1/T1.md");

const CASES = [
  ["# Title\n\nBody.\n", "---\nstatus: done\n---\n# Title\n\nBody.\n"],
  ["---\n---\nBody.", "---\nstatus: done\n---\nBody."],
  ["---\n# a note\n---\nBody.\n", "---\n# a note\nstatus: done\n---\nBody.\n"],
  ["---\ntitle: É  # why\n---\nstatus: open\n", "---\ntitle: É  # why\nstatus: done\n---\nstatus: open\n"],
  ["---\nState:   'In Progress' # by Ada\nx: 1\n---\n", "---\nState:   done # by Ada\nx: 1\n---\n"],
  ["---\nstatus: on hold\n---\n", "---\nstatus: done\n---\n"],
  ["---\nstatus:\nx: 1\n---\n", "---\nstatus: done\nx: 1\n---\n"],
  ["---\nstatus: # later\n---\n", "---\nstatus: done # later\n---\n"],
  ["---\nstatus: >\n  open\nx: 1\n---\n", "---\nstatus: done\nx: 1\n---\n"],
  ["---\nmeta:\n  status: new\n---\n", "---\nmeta:\n  status: new\nstatus: done\n---\n"],
  ["---\n  title: A\n...\n", "---\n  title: A\n  status: done\n...\n"],
  ["---\n{title: A}\n---\n", "---\n{status: done, title: A}\n---\n"],
  ["# A\n\n---\npriority: high\n---\nBody.\n", "# A\n\n---\npriority: high\nstatus: done\n---\nBody.\n"],
];

test.each(CASES)("%j is marked done, and nothing else changes, however it was saved", (before, after) => {
  for (const mark of ["", "\ufeff"])
    for (const end of ["\n", "\r\n", "\r"])
      expect(marked(mark + before.replaceAll("\n", end))).toBe(mark + after.replaceAll("\n", end));
});

test("mixed line ends stay mixed", () => {
  expect(marked("---\r\nstatus: open\n---\nA\r\nB\n")).toBe("---\r\nstatus: done\n---\nA\r\nB\n");
});

test("a status that another key shares is left to a person", () => {
  expect(marked("---\nstatus: &word new\ntitle: *word\n---\n")).toBeUndefined();
});
