import type { Command } from "commander";

type Loader = () => Promise<{ register(program: Command): void }>;

/** Every command, in the order of `drover --help`. */
export const COMMANDS = new Map<string, Loader>([
  // Getting started
  // Driving
  // Leases
  ["lease", () => import("./lease.js")],
  // Forks
]);
