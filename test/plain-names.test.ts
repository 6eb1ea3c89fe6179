import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FLAGS, VERDICTS } from "../src/agents/contract.js";
import { EXITS } from "../src/epic/model/events.js";
import { STEPS } from "../src/epic/model/steps.js";
import { MODES } from "../src/modes.js";
import { PLAIN } from "../src/plain-names.js";

test("the glossary has the table's pairs, in its order", () => {
  const page = readFileSync(new URL("../docs/glossary.md", import.meta.url), "utf8");
  const tables = page
    .split("\n### ")
    .slice(1)
    .map((table) => [...table.matchAll(/^\| `(.+?)` +\| (.+?) +\|$/gm)].map(([, stored, name]) => [stored, name]));
  expect(tables).toEqual(Object.values(PLAIN).map((names) => Object.entries(names)));
});

test("the table names exactly the values that the journal can store", () => {
  const { step, exit, verdict, flag, mode } = PLAIN;
  expect([step, exit, verdict, flag, mode].map(Object.keys)).toEqual([STEPS, EXITS, VERDICTS, FLAGS, MODES]);
});

test("no two values of a kind share a name", () => {
  for (const names of Object.values(PLAIN).map(Object.values)) expect([...new Set(names)]).toEqual(names);
});
