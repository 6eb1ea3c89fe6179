import type { Command } from "commander";

type Loader = () => Promise<{ register(program: Command): void }>;

/** Every command, in the order of `drover --help`. */
export const COMMANDS = new Map<string, Loader>([
  // Getting started
  ["init", () => import("./init.js")],
  // Driving
  // Leases
  ["lease", () => import("./lease.js")],
  ["serve", () => import("./serve.js")],
  // Forks
  ["forks", () => import("./forks.js")],
]);
