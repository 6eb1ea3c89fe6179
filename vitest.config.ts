import { defineConfig } from "vitest/config";

const SEEDS = "test/simulator/seeds.test.ts";

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    // No test leaves this machine, and reading certificates would slow the start of each Node process.
    env: { NODE_EXTRA_CA_CERTS: "" },
    projects: [
      // The seeds keep two cores busy, so they run alone.
      { extends: true, test: { name: "seeds", include: [SEEDS], sequence: { groupOrder: 1 } } },
      {
        extends: true,
        test: { name: "tests", include: ["test/**/*.test.ts"], exclude: [SEEDS], sequence: { groupOrder: 2 } },
      },
    ],
  },
});
