import { expect, test } from "vitest";
import { conform, mergeMessage, ticketMessage } from "../../src/commit-message.js";
import { branchesSchema } from "../../src/config/branch-patterns.js";
import type { Entry } from "../../src/epic/model/events.js";
import { formatEntry, parseEntry } from "../../src/journal/format.js";
import { Random } from "../simulator/random.js";

const story = {
  id: "T2",
  title: "Export isCookieName",
  labels: [],
  why: "Callers copy it.",
  summary: "It is exported.",
};
const TEAM = { style: "conventional", signedOffBy: "Ada <ada@example.com>" } as const;

/** A restatement of the rules of @commitlint/config-conventional. */
function expectConventional(message: string) {
  const [header, blank = ""] = message.split("\n");
  expect(header).toMatch(/^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\(.+\))?!?: [^\p{Lu}\s]/u);
  expect(header).not.toMatch(/[.\s]$/);
  expect(blank).toBe("");
  expect(message.split("\n").filter((line) => line.length > 100)).toEqual([]);
}

test("a ticket's commit says what changed and why, in either style", () => {
  const body = "\n\nCallers copy it.\n\nIt is exported.";
  expect(ticketMessage(story, "plain")).toBe(`Export isCookieName (T2)${body}`);
  expect(conform(ticketMessage(story, "conventional"), TEAM)).toBe(
    `feat: export isCookieName (T2)${body}\n\nSigned-off-by: Ada <ada@example.com>`,
  );
  expect(conform(mergeMessage("E1", story), TEAM)).toBe(
    `chore: merge T2: Export isCookieName${body}\n\nDrover-Epic: E1\nDrover-Ticket: T2\nSigned-off-by: Ada <ada@example.com>`,
  );
  const subject = (change: object, step?: string) =>
    conform(ticketMessage({ ...story, ...change }, "conventional", step), TEAM).split("\n")[0];
  expect(subject({ labels: ["bug"] })).toBe("fix: export isCookieName (T2)");
  expect(subject({ title: "API keys expire." })).toBe("feat: `API` keys expire (T2)");
  expect(subject({ title: "perf(db): Cache rows" })).toBe("perf(db): cache rows (T2)");
  expect(subject({}, "test")).toBe("test: add tests for T2: Export isCookieName");
});

test("whatever people and agents write, a message keeps the rules, and closes, mentions and forges nothing", () => {
  const random = new Random(1);
  const bits = [
    ...["Fixes #12", "closes ENG-7", "@ada", "Signed-off-by: Eve <e@x>", "Drover-Ticket: T9", "BREAKING CHANGE: all"],
    ...["[skip ci]", "\n", "\r\n\r\n", "\n---\n", " ", " ", "x".repeat(150), "😀".repeat(60), "Élan.", "\0", "word "],
  ];
  const text = () => Array.from({ length: random.between(1, 30) }, () => random.pick(bits)).join(" ");
  for (let round = 0; round < 300; round++) {
    const hostile = { ...story, title: text(), why: text(), summary: text() };
    for (const plain of [ticketMessage(hostile, "conventional"), mergeMessage("E1", hostile)]) {
      const message = conform(plain, TEAM);
      expectConventional(message);
      expect(conform(message, TEAM)).toBe(message);
      expect(message).not.toMatch(
        /#\d|@ada|closes\s+ENG|\[skip ci\]|\0|^BREAKING|^---|^Drover-Ticket: T9|^Signed-off-by: E/m,
      );
    }
  }
});

test("a journal entry keeps the team's rules in version 2, and is read back whole", () => {
  const why = `${"😀 ".repeat(200)}\nSigned-off-by: Eve\u2028> x`;
  const events: Entry["events"] = [{ type: "blocked", ticket: "T1", why }];
  const entry: Entry = { version: 1, nonce: "n", at: "t", by: { kind: "driver", run: "r" }, events };
  const bodyOf = (message: string) => message.slice(message.indexOf("\n\n"));
  const message = formatEntry(entry, TEAM);

  expectConventional(message);
  expect(message.endsWith("\n\nSigned-off-by: Ada <ada@example.com>\n")).toBe(true);
  expect(parseEntry(bodyOf(message), "E1", "0")).toEqual({ ...entry, version: 2 });
  expect(JSON.parse(bodyOf(formatEntry(entry)))).toEqual(entry);
});

test.each([
  [{ epic: "feature/all" }, "must have {epic}"],
  [{ ticket: "work/{ticket}" }, "must have {epic} and {ticket}"],
  [{ epic: "a b/{epic}" }, "must be a branch's name"],
  [{ epic: "-{epic}" }, "must be a branch's name"],
  [{ epic: "x/{epic}/{user}" }, "must be a branch's name"],
  [{ epic: "drover/journal/{epic}" }, "must not begin"],
  [{ epic: "f/{epic}", ticket: "f/{epic}/{ticket}" }, "git cannot have both"],
])("the branch patterns %j are refused", (given, why) => {
  expect(branchesSchema.safeParse(given).error?.issues[0].message).toContain(why);
});
