import assert from "node:assert/strict";
import { test } from "node:test";
import { parseLedger } from "../src/ledger.js";
import { totals } from "../src/totals.js";

test("categories are summed, and the largest comes first", () => {
  assert.deepEqual(totals(parseLedger("Ada 9 bus Ada\nAda 6 food Ada\nBen 6 food Ben")), [
    { category: "food", cents: 1200 },
    { category: "bus", cents: 900 },
  ]);
});

test("no expenses give no totals", () => {
  assert.deepEqual(totals([]), []);
});
