import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "../src/duration.js";

test("a duration needs a unit", () => {
  expect(["90s", "45M", "1h 30m", "250ms"].map(parseDuration)).toEqual([90_000, 2_700_000, 5_400_000, 250]);
  expect(["90", "", "-1s", "soon"].map(parseDuration)).toEqual([undefined, undefined, undefined, undefined]);
});

test("a duration is shown in its two largest units", () => {
  expect([250, 61_000, 3_601_000, 90_000_000].map(formatDuration)).toEqual(["250ms", "1m1s", "1h", "1d1h"]);
});
