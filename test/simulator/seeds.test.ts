import { execa } from "execa";
import { expect, test } from "vitest";

test("a thousand seeds keep every promise, and between them take every route", { timeout: 1_500_000 }, async () => {
  const { stdout } = await execa("npm", ["run", "--silent", "simulate", "--", "--seeds", "1000"]);

  expect(stdout).toMatch(/^1000 seeds from 1: 0 failed, \d+ journal entries, (\d+) of \1 routes reached$/);
});
