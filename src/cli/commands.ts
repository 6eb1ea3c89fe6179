import type { Command } from "commander";

type Loader = () => Promise<{ register(program: Command): void }>;

const steer: Loader = () => import("./steer.js");

/** Every command. `help.ts` puts them in groups. */
export const COMMANDS = new Map<string, Loader>([
  // Getting started
  ["do", () => import("./do.js")],
  ["demo", () => import("./demo.js")],
  ["init", () => import("./init.js")],
  ["doctor", () => import("./doctor.js")],
  ["plan", () => import("./plan.js")],
  ["import", () => import("./import.js")],
  // Driving
  ["signoff", () => import("./signoff.js")],
  ["sync", () => import("./sync.js")],
  ["drive", () => import("./drive.js")],
  ["work", () => import("./work.js")],
  ["status", () => import("./status.js")],
  ["log", () => import("./log.js")],
  ["dashboard", () => import("./dashboard.js")],
  ["answer", steer],
  ["unblock", steer],
  ["allow", steer],
  ["tell", steer],
  ["take", steer],
  ["hand-back", steer],
  ["revert", steer],
  ["close", steer],
  ["hold", steer],
  ["cancel", steer],
  ["pause", steer],
  ["resume", steer],
  ["revise", steer],
  ["rule-coherence", () => import("./rule-coherence.js")],
  ["mcp", () => import("./mcp.js")],
  ["janitor", () => import("./janitor.js")],
  // Leases
  ["lease", () => import("./lease.js")],
  ["serve", () => import("./serve.js")],
  // Forks
  ["swarm", () => import("./swarm.js")],
  ["forks", () => import("./forks.js")],
]);
