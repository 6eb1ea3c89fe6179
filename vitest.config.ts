import { defineConfig } from "vitest/config";
import { pureTests } from "./test/support/pure.js";

const SEEDS = "test/simulator/seeds.test.ts";
const PURE = pureTests();

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // No test leaves this machine, and reading certificates would slow the start of each Node process.
    env: { NODE_EXTRA_CA_CERTS: "" },
    projects: [
      // These change nothing outside themselves, so they can share one copy of the source, which is slow to load.
      { extends: true, test: { name: "pure", include: PURE, isolate: false, sequence: { groupOrder: 1 } } },
      // The longest test. Projects start in the order of their names, so it runs beside the others and not after them.
      { extends: true, test: { name: "seeds", include: [SEEDS], sequence: { groupOrder: 2 } } },
      {
        extends: true,
        test: { name: "tests", include: ["test/**/*.test.ts"], exclude: [SEEDS, ...PURE], sequence: { groupOrder: 2 } },
      },
    ],
  },
});
