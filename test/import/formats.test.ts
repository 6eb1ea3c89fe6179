import { describe, expect, test } from "vitest";
import { SAMPLES } from "./samples.js";
import { folderWith } from "./support.js";

const importOf = ({ files, path }) => folderWith(files).run(path);
const listOf = (text: string, path = "tasks.md") => folderWith({ [path]: text }).run(path);

const AS_SAVED: Record<string, (text: string, name: string) => string> = {
  "a byte-order mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "spaces at line ends, and no last newline": (text) => text.replaceAll("\n", " \n").trimEnd(),
  "blank lines on top": (text) => `\n\n${text}`,
  "keys in capitals": (text, name) =>
    name.endsWith(".md")
      ? text.replace(/^(id|status|dependencies|depends_on):/gm, (key) => key.toUpperCase())
      : text.replace(/"(id|title|status|passes|tasks)":/g, (key) => key.toUpperCase()),
};

/** Fenced code and comments are kept as they are typed, so these leave the samples' T9xx lines alone. */
const AS_TYPED: Record<string, (text: string) => string> = {
  stars: (text) => text.replace(/^( *)- (?!.*T9)/gm, "$1* "),
  pluses: (text) => text.replace(/^( *)- (?!.*T9)/gm, "$1+   "),
  numbers: (text) => text.replace(/^( *)- (?=\[[ xX-]\])(?!.*T9)/gm, "$11) "),
  tabs: (text) => text.replace(/^( {2})+/gm, (indent) => "\t".repeat(indent.length / 2)),
  "wide indents": (text) => text.replace(/^ +/gm, (indent) => indent.repeat(4)),
  "an indent on every line": (text) => text.replace(/^(?=.)/gm, "    "),
  "no-break spaces": (text) => text.replace(/\[ \] /g, "[\u00a0]\u00a0"),
  "loose boxes": (text) => text.replace(/- \[x\]/gi, "-[X ]").replace(/\[ \](?! T9)/g, "[]"),
  "a title on top": (text) => `# Our plan\n\n${text}`,
  "front matter on top": (text) => `---\ndescription: Our plan\n---\n${text}`,
};

describe.each(Object.entries(SAMPLES))("%s", (format, sample) => {
  test("is found from the project's root, and makes its graph", async () => {
    const folder = folderWith(sample.files);
    const [tasks, done] = sample.counts;
    const { tracked, ...result } = await folder.run(".");
    expect(result).toMatchObject({ format, source: sample.path, tasks, done, graph: sample.graph });
    expect(tracked.warnings).toBeUndefined();
    expect(tracked.tickets.filter(({ description }) => description.includes("It adds up"))).toHaveLength(1);
    if (format !== "backlog" && format !== "beads") expect(tracked.intent).toContain("Sell things.");
    for (const [path, text] of Object.entries(sample.files)) expect(folder.read(path)).toBe(text);
    expect(await folder.run(sample.path)).toMatchObject({ changed: [], conflicts: [] });
  });

  test("gives the same tickets however it is saved", async () => {
    const essence = ({ format, tasks, done, tracked }) => [
      format,
      tasks,
      done,
      JSON.stringify(tracked.tickets).replace(/ +\\n/g, "\\n"),
    ];
    const expected = essence(await importOf(sample));
    const isChecklist = sample.path.endsWith(".md");
    for (const [variant, change] of Object.entries({ ...AS_SAVED, ...(isChecklist && AS_TYPED) })) {
      const files = Object.entries(sample.files).map(([name, text]) => [name, change(text, name)]);
      expect(essence(await importOf({ ...sample, files: Object.fromEntries(files) })), variant).toEqual(expected);
    }
  });

  test("is told by its content, away from its usual place", async () => {
    const moved = Object.entries(sample.files)
      .filter(([name]) => name.startsWith(sample.path))
      .map(([name, text]) => [name.replace(sample.path, "ours"), text]);
    expect(await folderWith(Object.fromEntries(moved)).run("ours")).toMatchObject({ format, graph: sample.graph });
  });
});

test("Backlog.md: front matter that is not YAML is read, and labels stay text", async () => {
  const { byId, notes } = await importOf(SAMPLES.backlog);
  expect(byId["SHOP-2"]).toMatchObject({
    title: "Fix: the cart, see #9",
    priority: 1,
    labels: ["hold"],
    description:
      "## Acceptance Criteria\n- [ ] It adds up\n\nLabels: hotfix\n\n## Subtasks, each a ticket of its own\n\n- [ ] SHOP-2.1: Totals",
  });
  expect(notes).toEqual([
    expect.stringContaining('"Live" count as done'),
    expect.stringContaining("1 file in drafts/"),
    expect.stringContaining("SHOP-2 is on hold"),
  ]);
});

test("Task Master: subtasks are a checklist, one tag can be read alone, and so can a file with no tags", async () => {
  const folder = folderWith({
    ...SAMPLES.taskmaster.files,
    "tasks/tasks.json": '{"meta":{},"tasks":[{"id":7,"title":"Old"}]}',
  });
  const { byId } = await folder.run(".taskmaster");
  expect(byId[2].priority).toBe(3);
  expect(byId[2].description).toContain("- [x] 2.1 Add\n- [ ] 2.2 Remove (after 2.1, 1.1)\n\n  One at a time.");
  expect(await folder.run(".taskmaster", { tag: "eu" })).toMatchObject({ epic: "eu", graph: ["1 cancelled"] });
  await expect(folder.run(".taskmaster", { tag: "us" })).rejects.toMatchObject({ hint: "Name one of: master, eu." });
  expect(await folder.run("tasks", {})).toMatchObject({ format: "taskmaster", graph: ["7 open"] });
});

test("Ralph: edges, where stories have them, take the place of the order", async () => {
  const stories = [{ id: "a", passes: false }, { id: "b" }, { id: "c", dependsOn: ["a"] }];
  expect((await listOf(JSON.stringify({ stories }), "prd.json")).graph).toEqual(["a open", "b open", "c open a"]);
});

test("spec-kit: a phase keeps its subheadings, and notes go to the intent", async () => {
  const { byId, tracked } = await importOf(SAMPLES["spec-kit"]);
  expect(tracked.tickets.map(({ title }) => title)).toEqual(["Setup", "Carrito (Priority: P1)", "支付"]);
  expect(byId["phase-2"]).toMatchObject({ priority: 1, description: expect.stringMatching(/^### Tests.*T901/s) });
  expect(tracked).toMatchObject({ title: "Shop", intent: expect.stringContaining("- [ ] Every task names a file") });
});

test("Kiro: children read alike whether indented or flat", async () => {
  const { byId } = await importOf(SAMPLES.kiro);
  expect(byId.T3.description).toBe("- [x] 3.1 Count\n  - _Requirements: 4.1, 5_\n- [ ] 3.2 Count again (optional)");
  expect(byId.T4).toMatchObject({ title: "Cart", description: "- [x] 4.1 Add\n- [ ] 4.2 Remove\n  - It adds up" });
});

test.each([
  [
    "older phases",
    "# T\n## Phase 3.1: A\n- [x] T001 a\n## Phase 3.2: B\n- [ ] T002 b",
    "phase-3.1 done, phase-3.2 open phase-3.1",
  ],
  ["one phase", "# T\n## Phase 1: A\n### Tests\n- [x] T001 a\n### Code\n- [ ] T002 b", "phase-1 open"],
  [
    "phases under a heading",
    "## Tasks\n### Phase 1\n- [x] T001 a\n### Phase 2\n- [ ] T002 b",
    "phase-1 done, phase-2 open phase-1",
  ],
  [
    "tasks with no box",
    "## Phase 1\n**T001** a\n- [x] ok\n## Phase 2\n### T002 b\n- [x] ok\n- [ ] no\n## Edges\n- T001 blocks T002",
    "phase-1 done, phase-2 open phase-1",
  ],
  ["a fence that never ends", "## 1. A\n```\n- [x] 1.1 a\n## 2. B\n- [ ] 2.1 b", "T1 done, T2 open T1"],
  [
    "a fence left open above another",
    "## 1. A\n- [x] a\n```ts\n## 2. B\n- [ ] b\n```ts\nx\n```",
    "T1 done, T2 open T1",
  ],
  ["a fence left open in a task", "- [x] 1. A\n  ```\n  x\n- [ ] 2. B\n  ```\n  - [ ] y\n  ```", "T1 done, T2 open T1"],
  [
    "a fence after a bullet",
    "## 1. A\n- [x] a\n- ```sh\n  x\n  ```\n## 2. B\n  - [ ] b\n```\ny\n```",
    "T1 done, T2 open T1",
  ],
  [
    "status words for boxes",
    "## 1. A\n- [DONE] 1.1 a\n- [cancelled] 1.2 b\n## 2. B\n- [x] 2.1 a\n- [BLOCKED] 2.2 b",
    "T1 done, T2 open T1",
  ],
  ["a bold box", "## 1. A\n- [x] 1.1 a\n- **[ ] 1.2 b**", "T1 open"],
  ["a step indented below its sibling", "## 1. A\n- [x] 1.1 a\n - [ ] 1.2 b", "T1 open"],
  [
    "some tasks that lack a box",
    "## Phase 1\n- [x] T001 a\n- [P] T002 b\n## Phase 2\n### T003 c\n## Phase 3\n| T004 | d |\n## Phase 4\n- ✅ T005 e",
    "phase-1 open, phase-2 open phase-1, phase-3 open phase-2, phase-4 done phase-3",
  ],
  [
    "notes that start with an id",
    "## Phase 1\n### T001 a\n- [x] T001a a\n  - T007 will use it\n- T001a is first\nT008 moved.\n## Notes\n- T009 was dropped",
    "phase-1 done",
  ],
  ["underlined headings", "1. A\n----\n- [x] 1.1 a\n\n2. B\n----\n- [ ] 2.1 b", "T1 done, T2 open T1"],
  ["bold headings", "**1. A**\n- [x] a\n\n**2. B**\n- [ ] b", "T1 done, T2 open T1"],
  ["steps with no headings", "- [x] 1.1 a\n- [x] 1.2 b\n- [ ] 2.1 c", "T1 done, T2 open T1"],
  [
    "a section with no number",
    "## First of all\n- [x] a\n## 1. B\n- [ ] 1.1 b",
    "T1 open first-of-all, first-of-all done",
  ],
  [
    "a parent numbered by its bullet",
    "7. [x] A\n7.1 [ ] a\n8. [ ] B\n8.1 [x] b\n  - _Requirements: 1_",
    "T7 done, T8 open T7",
  ],
  [
    "a parent's number with no dot",
    "- [x] 7 A\n- [ ] 7.1 a\n- [ ] 8 B\n  - [x] 8.1 b\n  - _Requirements: 1_",
    "T7 done, T8 open T7",
  ],
  ["a mark of its own", "## 1. A\n- [x] 1.1 a\n- [!] 1.2 b", "T1 open"],
  ["colour codes", "\x1b[1m## 1. A\x1b[0m\n\x1b[32m- [x] 1.1 a\x1b[0m\n## 2. B\n- [ ] b", "T1 done, T2 open T1"],
  ["a stray indent", "- [x] 1. A\n - [ ] 2. B\n- [ ] 3. C", "T1 done, T2 open T1, T3 open T2"],
  ["children numbered afresh", "- [ ] 1. A\n  - [x] 1. a\n  - [x] 2. b\n- [ ] 2. B", "T1 open, T2 open T1"],
  ["tasks as headings", "## [x] 1. A\nText.\n## [ ] 2. B\n- [x] a", "T1 done, T2 open T1"],
  ["a number used twice", "- [x] 1. A\n- [ ] 1.1 a\n- [ ] 1. B", "T1 open T1-2, T1-2 done"],
  ["links and quotations", "# T\n- [x] a\n- [x](b.md)\n> - [ ] c\n- [ ]", "T1 done"],
])("a checklist with %s", async (_, text, graph) => {
  expect((await listOf(text)).graph.sort()).toEqual(graph.split(", ").sort());
});
