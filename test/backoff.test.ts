import { expect, test } from "vitest";
import { backoffMs } from "../src/backoff.js";

test("pauses grow up to the longest, however many tries fail", () => {
  const pauses = (backoff) => [1, 2, 3, 4, 5000].map((failures) => backoffMs(backoff, failures, () => 0));
  expect(pauses({ firstMs: 100, longestMs: 500 })).toEqual([100, 200, 400, 500, 500]);
  expect(pauses({ firstMs: 100, factor: 3, longestMs: 5000 })).toEqual([100, 300, 900, 2700, 5000]);
  expect(backoffMs({ firstMs: 1 }, 21, () => 0)).toBe(2 ** 20);
});

test("chance cuts off at most the jitter's share, of the longest pause too", () => {
  const pauses = (jitter) =>
    [0, 0.5, 1].map((chance) => backoffMs({ firstMs: 100, longestMs: 400, jitter }, 9, () => chance));
  expect(pauses(undefined)).toEqual([400, 300, 200]);
  expect(pauses(1)).toEqual([400, 200, 0]);
  expect(pauses(0)).toEqual([400, 400, 400]);
});
