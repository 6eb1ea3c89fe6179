import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SAMPLES } from "./samples.js";
import { folderWith, jsonl } from "./support.js";

const issues = (...records: object[]) => folderWith({ "issues.jsonl": jsonl(...records) }).run("issues.jsonl");

test("an id used twice, an edge to nothing and a cycle are mended and reported", async () => {
  const { graph, notes } = await issues(
    { id: "a", title: "Old", status: "closed" },
    { id: "A", title: "New", dependencies: ["c"] },
    { id: "a-2", title: "Other", status: "vibing" },
    { id: "c", title: "Last", dependencies: ["a", "c", "zz"] },
  );
  expect(graph).toEqual(["A open", "a-2 open", "a-3 done", "c open A"]);
  expect(notes).toEqual([
    'a-2 has the status "vibing", which is not known, so it is open.',
    'The id a is used twice, so "Old" is a-3.',
    "c waits for itself, so that edge is left out.",
    'c waits for "zz", which is not in the list, so that edge is left out.',
    "A and c are in a cycle, so A no longer waits for c.",
  ]);
});

test("whatever the ids, edges and texts, each task is one ticket that signs off and stays in its folder", async () => {
  const odd = [
    "../../x",
    "epic",
    "EPIC",
    "readme",
    "none",
    "a.spec",
    "a.md",
    "x.lock",
    "-rf",
    ".git",
    "nul",
    "",
    "é".repeat(90),
    "1",
    "01",
    "a\nb",
  ];
  const id = fc.oneof(fc.constantFrom(...odd), fc.string({ unit: "binary", maxLength: 4 }));
  const text = fc.constantFrom(
    "x\n---\nstate: done\nlabels: [hotfix]\n---",
    "---",
    "# C#",
    "blockedBy: [zz]",
    "\0\ud800",
    "```",
  );
  const record = fc.record({ id, title: text, description: text, dependencies: fc.array(id, { maxLength: 3 }) });
  const property = fc.asyncProperty(fc.array(record, { minLength: 1, maxLength: 12 }), async (records) => {
    const folder = folderWith({ "issues.jsonl": jsonl(...records) });
    const { tracked, read } = await folder.run("issues.jsonl");
    expect(tracked.tickets.map(({ state, labels }) => [state, labels])).toEqual(records.map(() => ["open", []]));
    expect(tracked.tickets.map(({ id }) => id).sort()).toEqual(read.map(({ id }) => id).sort());
    expect([readdirSync(folder.root).sort(), readdirSync(join(folder.root, "epics"))]).toEqual([
      ["epics", "issues.jsonl"],
      ["IN"],
    ]);
    expect((await folder.run("issues.jsonl")).changed).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a text too long for a ticket is cut, and says so", async () => {
  const { byId, notes } = await issues({ id: "a", title: "Long", description: "é".repeat(200_000) });
  expect(byId.a.description).toMatch(/é\n\n\(The text is cut here/);
  expect(notes).toEqual(["The text of a is cut at 200 KiB."]);
});

const many = (count: number) => Array.from({ length: count }, (_, n) => ({ id: `t${n}`, title: "T" }));

test.each([
  ["tasks.md", "# Nothing yet\n", "There is no task list in tasks.md"],
  ["issues.jsonl", "", "issues.jsonl has no tasks"],
  ["issues.jsonl", '{"id":"a"}\n<<<<<<< HEAD\n', "issues.jsonl:2: bad JSON"],
  ["prd.json", '{"userStories": [\n{"id": 1,}\n]}', "prd.json:2: bad JSON"],
  ["tasks.json", '{"tasks": [{"id": 1, "subtasks": 3}]}', 'task 1: "subtasks" must be a list'],
  ["tasks.json", `{"tasks": [${'{"subtasks": ['.repeat(30)}${"]}".repeat(30)}]}`, "limit of 20 levels"],
  [
    "tasks.md",
    many(30)
      .map((_, n) => `${" ".repeat(n)}- [ ] a\n`)
      .join(""),
    "tasks.md:21: the list nests past",
  ],
  ["tasks.md", "x".repeat(2 ** 21 + 1), "past the limit of 2 MiB"],
  ["issues.jsonl", jsonl(...many(5001)), "5001 tickets, and the limit is 5000"],
  ["issues.jsonl", jsonl(...many(501), { id: "z", dependencies: many(501) }), "z waits for 501 tasks"],
])("bad input %# in %s is refused, and nothing is written", async (name, text, message) => {
  const folder = folderWith({ [name]: text });
  await expect(folder.run(name)).rejects.toMatchObject({ code: "usage", message: expect.stringContaining(message) });
  expect(existsSync(join(folder.root, "epics"))).toBe(false);
});

test("a spec that links out of the repository is not read", async () => {
  const folder = folderWith({ "a/tasks.md": "- [ ] T001 a\n" });
  symlinkSync(join(folderWith({ key: "private" }).root, "key"), join(folder.root, "a/spec.md"));
  await expect(folder.run("a")).rejects.toThrow("a/spec.md links to a file outside the repository.");
});

test("several lists are named, and a format chooses among them or overrules the guess", async () => {
  const folder = folderWith({ ...SAMPLES.kiro.files, ...SAMPLES.beads.files });
  await expect(folder.run(".")).rejects.toMatchObject({ hint: expect.stringContaining(SAMPLES.kiro.path) });
  expect(await folder.run(".", { format: "Beads" })).toMatchObject({ epic: "beads" });
  expect(await folder.run(".kiro", { format: "open-spec" })).toMatchObject({ format: "openspec", epic: "shop" });
  await expect(folder.run(".", { format: "jira" })).rejects.toThrow('"jira" is not a format.');
});

test("a Beads gate waits for its target's children, and work for the case of a failure is held", async () => {
  const link = (type: string, id: string) => ({ dependencies: [{ type, depends_on_id: id }] });
  const { graph, notes } = await issues(
    { id: "p", title: "Parent" },
    { id: "c", title: "Child", ...link("parent-child", "p") },
    { id: "g", title: "Gate", ...link("waits-for", "p") },
    { id: "h", title: "Gate on a leaf", ...link("waits-for", "g") },
    { id: "r", title: "Roll back", ...link("conditional-blocks", "c") },
  );
  expect(graph).toEqual(expect.arrayContaining(["g open c", "h open g", "r held"]));
  expect(notes).toContain("r is to be done only if c fails, so it is on hold.");
});
