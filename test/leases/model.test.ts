import fc from "fast-check";
import { test } from "vitest";
import { memoryLeases } from "../support/memory-leases.js";
import { MODEL_SETTINGS, playAgainstModel, scripts } from "./conformance/model.js";
import { skewedClock } from "./conformance/suite.js";

test("the rules answer as a plain model of the contract does", async () => {
  const property = fc.asyncProperty(scripts, (script) => {
    const { clock, advance } = skewedClock();
    return playAgainstModel(memoryLeases(clock, MODEL_SETTINGS), script, "run", advance);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
