import assert from "node:assert/strict";
import { test } from "node:test";
import { parseLedger } from "../src/ledger.js";

test("each line is an expense, but for comments and blank lines", () => {
  assert.deepEqual(parseLedger("# trip\n\nBen 45.50 food Ada,Ben\r\n"), [
    { payer: "Ben", cents: 4550, category: "food", people: ["Ada", "Ben"] },
  ]);
});

test("a bad line is named", () => {
  for (const line of ["Ben lots food Ada", "Ben 5 food", "Ben 5 food Ada, Ben"]) {
    assert.throws(() => parseLedger(`# trip\n${line}`), { message: /^line 2: / });
  }
});
