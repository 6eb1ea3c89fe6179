import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { importTasks } from "../../src/import/import.js";
import { digestsOf, mergeLines } from "../../src/import/merge-lines.js";
import { folderWith, jsonl } from "./support.js";

const LIST =
  "## 1. Stock\n- [ ] 1.1 Count\n- [ ] 1.2 Label\n\n## 2. Cart\n- [ ] 2.1 Add\n\n## 3. Pay\n- [ ] 3.1 Card\n";

async function imported() {
  const folder = folderWith({ "shop/tasks.md": LIST });
  await folder.run("shop");
  return { ...folder, again: () => folder.run("shop", {}) };
}

test("a person's edits and the source's changes both stay, even on neighbouring lines", async () => {
  const { edit, read, again } = await imported();
  edit("epics/IN/T1.md", "state: open", "# Mine\nStatus: open\nlabels: [ready-to-implement]");
  edit("epics/IN/T1.md", "Label\n", "Label\nUse the red pen.\n");
  edit("epics/IN/T1.md", "# Stock", "# The stock");
  edit("shop/tasks.md", "[ ] 1.1 Count\n- [ ] 1.2", "[x] 1.1 Count\n- [x] 1.2");
  expect(await again()).toMatchObject({ epic: "IN", changed: ["epics/IN/T1.md"], conflicts: [] });
  expect(read("epics/IN/T1.md")).toBe(
    "---\n# Mine\nStatus: done\nlabels: [ready-to-implement]\nblockedBy: []\n---\n\n# The stock\n\n- [x] 1.1 Count\n- [x] 1.2 Label\nUse the red pen.\n",
  );
});

test("where both changed, the person's stays and the source's is reported", async () => {
  const { edit, again } = await imported();
  edit("epics/IN/T1.md", "Count", "Count twice");
  edit("epics/IN/T1.md", "state: open", "state: on hold");
  edit("shop/tasks.md", "[ ] 1.1 Count\n- [ ] 1.2", "[x] 1.1 Count\n- [x] 1.2");
  const { byId, conflicts } = await again();
  expect(byId.T1).toMatchObject({ labels: ["hold"], description: "- [ ] 1.1 Count twice\n- [x] 1.2 Label" });
  expect(conflicts).toEqual([
    'epics/IN/T1.md: you changed text that the source has changed to "- [x] 1.1 Count". Yours is kept.',
    "epics/IN/T1.md: you changed the state, and the source has changed it to done. Yours is kept.",
  ]);
  expect(await again()).toMatchObject({ changed: [], conflicts: [] });
});

test("a renumbered section keeps its ticket, and a new one takes nobody's id", async () => {
  const { edit, write, again } = await imported();
  write({ "epics/IN/T2-2.md": "# Mine\n" });
  edit("epics/IN/T2.md", '["T1"]', "[T1, T2-2]");
  edit("shop/tasks.md", "## 3. Pay", "## 4. Pay");
  edit("shop/tasks.md", "## 2. Cart", "## 2. Prices\n- [ ] Set them\n\n## 3. Cart");
  const { byId } = await again();
  expect(byId.T2).toMatchObject({ title: "Cart", blockedBy: ["T2-2", "T2-3"] });
  expect([byId["T2-2"].title, byId["T2-3"].title, byId.T3.title]).toEqual(["Mine", "Prices", "Pay"]);
});

test("a task that leaves the source is cancelled until it is back, and a deleted ticket stays away", async () => {
  const { root, edit, write, again } = await imported();
  edit("shop/tasks.md", "## 2. Cart\n- [ ] 2.1 Add\n", "");
  const { graph, byId } = await again();
  expect(graph).toEqual(["T1 open", "T2 cancelled", "T3 open T1"]);
  expect(byId.T2.description).toBe("- [ ] 2.1 Add");
  write({ "shop/tasks.md": LIST });
  expect((await again()).graph).toEqual(["T1 open", "T2 open T1", "T3 open T2"]);
  rmSync(join(root, "epics/IN/T2.md"));
  for (const _ of ["once", "twice"]) expect((await again()).graph).toEqual(["T1 open", "T3 open T1"]);
});

test("a ticket that cannot be read is left alone, and gets its changes once it is corrected", async () => {
  const { root, edit, again } = await imported();
  edit("epics/IN/T3.md", "state: open", "state: [open");
  edit("shop/tasks.md", "[ ] 3.1", "[x] 3.1");
  expect(importTasks(root, undefined, "shop")).toMatchObject({
    changed: [],
    conflicts: [expect.stringContaining("T3.md")],
  });
  edit("epics/IN/T3.md", "state: [open", "state: open");
  expect((await again()).byId.T3.state).toBe("done");
});

test("an epic made by hand or from another list is never written to", async () => {
  const prd = (branchName: string) => JSON.stringify({ branchName, userStories: [{ id: "US-1", passes: false }] });
  const folder = folderWith({
    "prd.json": prd("ralph/cart"),
    "epics/cart/epic.md": "Mine.",
    "a.jsonl": jsonl({ id: "a" }),
  });
  await expect(folder.run("prd.json", { epic: "cart" })).rejects.toThrow("which no import made");
  await expect(folder.run("prd.json", { epic: "CART" })).rejects.toThrow("differs only in case");
  await expect(folder.run("prd.json", { epic: "../up" })).rejects.toThrow("cannot name a git branch");
  expect((await folder.run("prd.json", {})).epic).toBe("cart-2");
  await expect(folder.run("a.jsonl", { epic: "cart-2" })).rejects.toThrow("made from prd.json");
  // Ralph uses the same file, and the same ids, for the next feature.
  folder.write({ "prd.json": prd("ralph/pay") });
  expect((await folder.run("prd.json", {})).epic).toBe("pay");
  expect(folder.read("epics/cart/epic.md")).toBe("Mine.");
});

test("a merge loses no line of the person's, and takes or reports each new line of the source's", () => {
  const base = ["a", "b", "c", "d", "e", "f"];
  const copy = (who: string) =>
    fc
      .array(fc.constantFrom("keep", "keep", "drop", "replace", "add"), { minLength: 6, maxLength: 6 })
      .map((acts) =>
        base.flatMap((line, n) => ({ keep: [line], drop: [], replace: [who + n], add: [line, who + n] })[acts[n]]),
      );
  const property = fc.property(copy("mine"), copy("theirs"), (mine, theirs) => {
    const { lines, refused } = mergeLines(digestsOf(base), mine, theirs);
    const of = (who: string, all: string[]) => all.filter((line) => line.startsWith(who));
    expect(of("mine", lines)).toEqual(of("mine", mine));
    expect(of("theirs", [...lines, ...refused.flat()]).sort()).toEqual(of("theirs", theirs));
    expect(base.filter((line) => mine.includes(line) && theirs.includes(line) && !lines.includes(line))).toEqual([]);
    expect(mergeLines(digestsOf(base), base, theirs)).toEqual({ lines: theirs, refused: [] });
    expect(mergeLines(digestsOf(base), theirs, theirs)).toEqual({ lines: theirs, refused: [] });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
