import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const tally = (file) => spawnSync(process.execPath, ["tally.js", file], { encoding: "utf8" });

test("the report has the totals and the payments", () => {
  const report = "lodging 100.00\nfood 57.50\ntickets 9.00\n\nCy pays Ada 33.33\nBen pays Ada 19.58\n";
  assert.equal(tally("trip.txt").stdout, report);
});

test("a missing file is a one-line error", () => {
  const { status, stderr } = tally("nowhere.txt");
  assert.equal(status, 1);
  assert.match(stderr, /^tally: .*nowhere\.txt.*\n$/);
});
