import assert from "node:assert/strict";
import { test } from "node:test";
import { balances } from "../src/balances.js";
import { parseLedger } from "../src/ledger.js";

test("the payer is owed what the others used", () => {
  const result = balances(parseLedger("Ada 30 food Ada,Ben,Cy\nBen 4 bus Ada"));
  assert.deepEqual(Object.fromEntries(result), { Ada: 1600, Ben: -600, Cy: -1000 });
});

test("odd cents go to those named first", () => {
  const result = balances(parseLedger("Ada 100 lodging Ben,Cy,Ada"));
  assert.deepEqual(Object.fromEntries(result), { Ada: 6667, Ben: -3334, Cy: -3333 });
});
