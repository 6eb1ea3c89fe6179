import type { Command } from "commander";
import { timeoutMs } from "./options.js";
import { example } from "./output.js";

type Loader = () => Promise<{ register(lease: Command): void }>;

/** Every subcommand, in the order of `drover lease --help`. */
const SUBCOMMANDS = new Map<string, Loader>([
  // Holding
  ["acquire", () => import("./lease/acquire.js")],
  ["renew", () => import("./lease/renew.js")],
  ["release", () => import("./lease/release.js")],
  ["run", () => import("./lease/run.js")],
  ["next", () => import("./lease/next.js")],
  // Looking
  ["inspect", () => import("./lease/inspect.js")],
  ["list", () => import("./lease/list.js")],
  ["stats", () => import("./lease/stats.js")],
  // Operating
  ["init", () => import("./lease/init.js")],
  ["config", () => import("./lease/config.js")],
  ["expire", () => import("./lease/expire.js")],
  ["pause", () => import("./lease/pause.js")],
  ["resume", () => import("./lease/resume.js")],
  ["keygen", () => import("./lease/keygen.js")],
  ["roster", () => import("./lease/roster.js")],
  ["sequence", () => import("./lease/sequence.js")],
  ["replay", () => import("./lease/replay.js")],
  // Evidence
  ["export", () => import("./lease/export.js")],
  ["verify", () => import("./lease/verify.js")],
  ["audit", () => import("./lease/audit.js")],
]);

// Only the subcommand that is named is loaded: shell loops call this often.
const words = process.argv.slice(process.argv.indexOf("lease") + 1 || process.argv.length);
const name = words.find(
  (word, index) => !word.startsWith("-") && !["-C", "--store", "--timeout"].includes(words[index - 1] ?? ""),
);
const named = SUBCOMMANDS.get(name ?? "");
const subcommands = await Promise.all((named ? [named] : [...SUBCOMMANDS.values()]).map((load) => load()));

export function register(program: Command): void {
  const lease = program
    .command("lease")
    .description("say who is working on a unit now, so that no two do it at once")
    .option("--store <address>", "the lease store (default: DROVER_STORE, else `leases` in drover.yaml, else git)")
    .option("--timeout <duration>", "how long to wait for one answer from the store (default: 15s)", timeoutMs)
    .addHelpText("after", example("drover lease init", "drover lease run T1 --agent ada-1 -- make T1"));
  for (const subcommand of subcommands) subcommand.register(lease);
}
