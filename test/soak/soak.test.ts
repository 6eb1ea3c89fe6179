import { expect, test } from "vitest";
import { soak } from "./soak.js";

test("after kill -9 at random moments, nothing is lost, repeated or left running", { timeout: 300_000 }, async () => {
  expect(await soak(6, 1)).toMatchObject({ kills: 6, faults: [] });
});
