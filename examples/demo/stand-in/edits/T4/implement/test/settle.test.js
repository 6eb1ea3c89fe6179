import assert from "node:assert/strict";
import { test } from "node:test";
import { settle } from "../src/settle.js";

test("the largest debt goes to whoever is owed most, until all are even", () => {
  assert.deepEqual(settle(new Map(Object.entries({ Ada: 700, Ben: -200, Cy: -800, Di: 300, Ed: 0 }))), [
    { from: "Cy", to: "Ada", cents: 700 },
    { from: "Ben", to: "Di", cents: 200 },
    { from: "Cy", to: "Di", cents: 100 },
  ]);
});
