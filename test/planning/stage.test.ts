import fc from "fast-check";
import { expect, test } from "vitest";
import { stage } from "../../src/planning/stage.js";
import { filesTracker } from "../../src/trackers/files.js";
import { scratch } from "../support/repository.js";

const PIECES = [
  ...["---", "===", "# ", " #", "#12", "```", "~~~", "blockedBy: T9", "labels: [hold]", "mode: sprint", "state: done"],
  ...["\n", "\r\n", "\r", "\0", "\t", " ", "\u00a0", "\ufeff", "\u2028", "\u0085", "\u007f", "\u001b", "\ud83d", "😀"],
  ...['"', "'", "\\", ": ", ",", "{a,b}", "*", "!", "./", "null", "é", "word"],
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 10 }).map((pieces) => pieces.join(""));
const texts = fc.array(text, { maxLength: 3 });
const ticket = (id: string, more = {}) => ({
  id,
  title: id,
  description: "",
  blockedBy: [],
  files: [],
  acceptance: [],
  ...more,
});
const draft = (...tickets) => ({ epic: "E1", goal: "A goal", assumptions: "", tickets });

test("whatever the agent's text holds, the files read back as written", async () => {
  const folder = scratch();
  const fields = fc.record({ title: text, description: text, files: texts, acceptance: texts });
  const ids = fc.constantFrom("T1", "null", "none", "1.10", "é");
  await fc.assert(
    fc.asyncProperty(fields, ids, text, text, async (given, id, goal, assumptions) => {
      const tickets = [ticket(id), ticket("last", { ...given, blockedBy: [id] })];
      const planned = await stage(folder, { epic: "E1", goal: `Do ${goal}`, assumptions, tickets });
      const read = await filesTracker(folder, ".").read("E1");

      expect(read.tickets).toHaveLength(2);
      for (const each of planned)
        expect(read.tickets.find((it) => it.id === each.id)).toMatchObject({ ...each, labels: [], state: "open" });
      expect(read).toMatchObject({ mode: null, labels: [], intent: expect.stringMatching(/^Do/) });
    }),
    { seed: 7, numRuns: 400 },
  );
});

test("text that looks like front matter or a title stays text", async () => {
  const folder = scratch();
  const description = "---\nlabels: [hold]\n---\n# Port to C #";
  await stage(folder, draft(ticket("T1", { title: "Port to C #", description, acceptance: ["one\ntwo"] })));

  expect((await filesTracker(folder, ".").read("E1")).tickets).toMatchObject([
    { title: "Port to C #", labels: [], description: `${description}\n\n## Acceptance\n\n- one\n  two` },
  ]);
});

test.each([
  [[ticket("../T1")], "cannot name a git branch"],
  [[ticket("T1"), ticket("t1")], "differs only in case"],
  [[ticket("Epic")], "the same as that of epic.md"],
  [[ticket("README")], "would not be read as a ticket"],
  [[ticket("T1.spec")], "would not be read as a ticket"],
  [[ticket("T1"), ticket("T1.md"), ticket("T2", { blockedBy: ["T1"] })], "ends in"],
  [[ticket("T1", { blockedBy: ["none"] })], 'names "none"'],
  [[ticket("T1", { blockedBy: ["T1"] })], "cycle: T1 -> T1"],
  [[ticket("T1", { acceptance: Array(20).fill("x".repeat(16_000)) })], "the limit is 256 KiB"],
])("a draft with a fault is refused (%#)", async (tickets, fault) => {
  await expect(stage(scratch(), draft(...tickets))).rejects.toThrow(fault);
});
