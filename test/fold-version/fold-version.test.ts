import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { digestOf, foldSources, newRecord, RECORDS, versionIn } from "./digest.js";

test("the fold changes only together with FOLD_VERSION", () => {
  const sources = foldSources();
  const version = versionIn(sources);
  const file = `${RECORDS}/${version}.sha256`;
  expect(existsSync(file), `FOLD_VERSION ${version} is new. Run "npm run record-fold".`).toBe(true);
  const advice =
    "The fold has changed, so a state that an older build cached must not be reused. " +
    `Raise FOLD_VERSION to ${version + 1}, then run "npm run record-fold".`;
  expect(digestOf(sources), advice).toBe(readFileSync(file, "utf8").trim());
});

const STATE = "interface Epic { tries: number }";
const RULE = 'const fold = (epic: Epic) => { epic.tries++; return [epic.tries > 1, "a"]; };';

test("comments, imports, layout and moves between files leave the digest alone", () => {
  const restyled = `import { x } from "./x.js";
    /** Counts. */
    export const fold = (epic: Epic,) => {
      epic.tries++ // One more.
      return [(epic.tries > 1), 'a',]
    }
    export interface Epic {
      /** So far. */
      tries: number;
    }`;
  expect(digestOf([restyled])).toBe(digestOf([STATE, RULE]));
});

test.each([
  ["++", "--"],
  ["> 1", ">= 1"],
  ["> 1", "> 2"],
  ['"a"', '"b"'],
  ["epic.tries >", "epic?.tries >"],
  ["tries: number", "tries?: number"],
])("changing %s to %s changes the digest", (from, to) => {
  expect(digestOf([STATE, RULE].map((source) => source.replace(from, to)))).not.toBe(digestOf([STATE, RULE]));
});

test("a digest is recorded only for a higher version", () => {
  const recorded = ["10.sha256", "8.sha256"];
  expect(newRecord(11, recorded)).toBe("11.sha256");
  for (const version of [9, 10]) expect(() => newRecord(version, recorded)).toThrow("Raise FOLD_VERSION to 11");
});
