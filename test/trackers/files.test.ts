import { cpSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesTracker } from "../../src/trackers/files.js";
import { scratch, writeFiles } from "../support/repository.js";

const FIXTURE = new URL("../fixtures/tickets-v1/", import.meta.url);
const CLEAN = readFileSync(new URL("E1/T2.md", FIXTURE), "utf8");
const T2 = {
  id: "T2",
  title: "Parse the file",
  description: "A café's bad line is named.\n\nGood lines are kept.",
  blockedBy: ["T1"],
  priority: 2,
  labels: ["ready-to-implement"],
  files: ["src/config/**"],
  state: "open",
  source: "epics/E1/T2.md",
};

function epicWith(files: Record<string, string | Buffer> = {}) {
  const root = scratch();
  cpSync(FIXTURE, join(root, "epics"), { recursive: true });
  const folder = join(root, "epics/E1");
  writeFiles(folder, files);
  return { folder, tracker: filesTracker(root, "epics") };
}

async function readT2(text: string, others = {}) {
  const { tickets } = await epicWith({ "T2.md": text, ...others }).tracker.read("E1");
  return tickets.find(({ id }) => id === "T2");
}

test("version 1 of the format reads", async () => {
  const bare = { blockedBy: [], priority: null, labels: [], files: [], state: "open", source: "epics/E1/T1.md" };
  expect(await epicWith().tracker.read("E1")).toEqual({
    id: "E1",
    title: "Settings",
    intent: "Operators can keep their settings in a file.",
    mode: "waterfall",
    labels: [],
    source: "epics/E1/epic.md",
    tickets: [{ id: "T1", title: "Find the file", description: "Look in the working folder.", ...bare }, T2],
    outsideBlockers: [],
  });
});

const untitled = CLEAN.replace("title: Parse the file\n", "");

test.each([
  ["a byte-order mark", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["all of them and blank lines", `\uFEFF\n \n${CLEAN}\n\n`.replaceAll("\n", "\r\n")],
  ["spaces after the dashes", CLEAN.replaceAll("---", "---  ")],
  ["keys in capitals", CLEAN.replace(/^\w+:/gm, (key) => key.toUpperCase())],
  ...["blocked-by", "blocked_by", "Blocked by", "depends_on"].map((key) => [key, CLEAN.replace("blockedBy", key)]),
  ["one value for each list", CLEAN.replace(/[[\]]/g, "")],
  ["a blocker in lower case, and by its file", CLEAN.replace("[T1]", "t1, T1.md")],
  ["a label in words", CLEAN.replace("ready-to-implement", "Ready to implement")],
  ["priority P2", CLEAN.replace("priority: 2", "priority: P2")],
  ["keys of other tools", CLEAN.replace("priority", "id: t2\nassignee: me\ndate: 2025-01-01\nstatus: To do\npriority")],
  ["a title on top", `# Parse the file\n\n${untitled}`],
  ["the title as a heading", untitled.replace("---\nA", "---\n\n## Parse the file ##\n\nA")],
  ["the title underlined", untitled.replace("---\nA", "---\nParse the file\n====\nA")],
  ["the title twice", CLEAN.replace("---\nA", "---\n# Parse the file\nA")],
])("a ticket with %s reads as the clean one does", async (_, text) => {
  expect(await readT2(text)).toEqual(T2);
});

test("ids that look like numbers, and globs with braces, stay as typed", async () => {
  const text = "---\nblockedBy: [1.10, 007]\nfiles: src/{a,b}.ts, ./docs/a b.md\n---";
  expect(await readT2(text, { "1.10.md": "", "007.md": "" })).toMatchObject({
    title: "T2",
    blockedBy: ["1.10", "007"],
    files: ["src/{a,b}.ts", "docs/a b.md"],
  });
});

test.each(["", "[]", "none", "null", "~"])("blockedBy: %s means no blocker", async (value) => {
  expect(await readT2(`---\nblockedBy: ${value}\n---`)).toMatchObject({ blockedBy: [] });
});

test("rules and code in the text are only text", async () => {
  const description = "Intro.\n\n---\n\nNote: mind this.\n\n---\n\n```\n# no title\nblockedBy: T1\n```";
  expect(await readT2(description)).toMatchObject({ title: "T2", description, blockedBy: [] });
});

test("a ticket may say that it is done or cancelled", async () => {
  expect(await readT2("---\nstatus: Done\n---")).toMatchObject({ state: "done" });
  expect(await readT2("---\nstate: canceled\n---")).toMatchObject({ state: "cancelled" });
});

test("a cycle and an unknown blocker are read as they are", async () => {
  expect(await readT2("---\nblockedBy: T2 T9\n---")).toMatchObject({ blockedBy: ["T2", "T9"] });
});

test("only tickets are listed, in natural order, and only folders with an epic.md", async () => {
  const strays = { "README.md": "", ".#T1.md": "", "T1.md~": "", "T1.spec.md": "", "../old/T1.md": "", "../a.md": "" };
  const { tracker } = epicWith({ ...strays, "T10.MD": "", "../E2/Epic.md": "" });
  expect((await tracker.read("E1")).tickets.map(({ id }) => id)).toEqual(["T1", "T2", "T10"]);
  expect(await tracker.epics()).toEqual(["E1", "E2"]);
  expect(await filesTracker(scratch(), "epics").epics()).toEqual([]);
  await expect(tracker.read("e1")).rejects.toMatchObject({ exitCode: 2, hint: expect.stringContaining("E1, E2") });
  await expect(tracker.read("../E1")).rejects.toThrow("cannot name a git branch");
});

test.each<[string, string | Buffer, string]>([
  ["T2.md", "\n---\ntitle: Fix: it\n---", "T2.md:3: bad YAML"],
  ["T2.md", "---\nblockedBy: T1\n", "T2.md:1: the front matter that starts here never ends"],
  ["T2.md", "---\nblockedBy:T1\n---", 'T2.md: the YAML must be a set of "key: value" lines'],
  ["T2.md", "---\nblokedBy: T1\n---", 'T2.md:2: "blokedBy" is not a known key. Did you mean "blockedBy"?'],
  ["T2.md", "---\nblocks: T1\n---", 'T2.md:2: "blocks" is not read'],
  ["T2.md", "---\nblockedBy: T1\ndeps: T3\n---", 'T2.md:3: "deps" says "blockedBy" a second time'],
  ["T2.md", "---\npriority: soonish\n---", 'T2.md:2: "priority" must be a number'],
  ["T2.md", "---\nblockedBy: #12\n---", 'T2.md: a value in the front matter starts with "#"'],
  ["epic.md", "# Shop\nmode: sprint", "epic.md:2: this line looks like front matter"],
  ["T2.md", "---\nid: T3\n---", 'T2.md: "id" says T3'],
  ["T2.md", "# Title\n\nBlocked by: T1", "T2.md:3: this line looks like front matter"],
  ["T2.md", '+++\nblockedBy = ["T1"]\n+++', "T2.md:2: this line looks like front matter"],
  ["T2.md", Buffer.from(CLEAN, "latin1"), "T2.md is not UTF-8 text"],
  ["T2.md", "x".repeat(257 * 1024), "T2.md is 257 KiB, and the limit is 256 KiB"],
  ["T2.md", `---\n${"a: b\n".repeat(20_000)}---`, "T2.md: its YAML is past the limit of 64 KiB"],
  ["epic.md", "---\nmode: fast\n---", 'epic.md:2: "mode" must be one of: sprint, waterfall'],
  ["my ticket.md", "", 'my ticket.md: the id "my ticket" cannot name a git branch: it holds a space'],
  ["t1.markdown", "", 't1.markdown: the id "t1" is the same as that of epics/E1/T1.md'],
])("refusal %# names %s and the cause", async (name, text, message) => {
  await expect(epicWith({ [name]: text }).tracker.read("E1")).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(`epics/E1/${message}`),
  });
});

test.each([
  [4999, 1, "5001 tickets, and the limit is 5000"],
  [128, 256 * 1024, "33 MiB of tickets, and the limit is 32 MiB"],
])("%i more tickets of %i bytes are refused before any is read", async (count, bytes, message) => {
  const files = Array.from({ length: count }, (_, index) => [`N${index}.md`, Buffer.alloc(bytes, 0xff)]);
  await expect(epicWith(Object.fromEntries(files)).tracker.read("E1")).rejects.toThrow(message);
});

test("the fingerprint changes with each change to the epic, and with nothing else", async () => {
  const { folder, tracker } = epicWith();
  const seen = [await tracker.fingerprint("E1")];
  writeFiles(folder, { "notes.txt": "", "../E2/epic.md": "" });
  expect(await tracker.fingerprint("E1")).toBe(seen[0]);
  const { atime, mtime } = statSync(join(folder, "T2.md"));
  for (const change of [
    () => {
      writeFiles(folder, { "T2.md": CLEAN.replace("priority: 2", "priority: 3") });
      utimesSync(join(folder, "T2.md"), atime, mtime);
    },
    () => writeFiles(folder, { "T3.md": "" }),
    () => renameSync(join(folder, "T3.md"), join(folder, "T4.md")),
    () => rmSync(join(folder, "T1.md")),
    () => rmSync(folder, { recursive: true }),
  ]) {
    change();
    seen.push(await tracker.fingerprint("E1"));
  }
  expect(new Set(seen).size).toBe(6);
});
