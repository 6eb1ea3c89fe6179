import assert from "node:assert/strict";
import { test } from "node:test";
import { formatMoney, parseMoney } from "../src/money.js";

test("amounts are read as cents", () => {
  assert.deepEqual(["12", "0.29", "1,5", "-3"].map(parseMoney), [1200, 29, undefined, undefined]);
});

test("cents are printed with two decimals", () => {
  assert.deepEqual([1200, 5].map(formatMoney), ["12.00", "0.05"]);
});
