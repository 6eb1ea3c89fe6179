import { type Command, InvalidArgumentError } from "commander";
import { formatDuration } from "../../duration.js";
import type { Settings, SettingsChange } from "../../leases/rules/settings.js";
import { durationMs, limit, orNull, wholeNumber } from "../options.js";
import { printResult } from "../output.js";

export interface SettingsOptions {
  shards?: number;
  unitCap?: number;
  unitCapFor?: Settings["unitCaps"];
  agentCap?: number | "none";
  minTtl?: number;
  maxTtl?: number;
}

export function withSettingsOptions(command: Command): Command {
  return command
    .option("--shards <n>", "how many branches a git store spreads over (at first: 1)", wholeNumber(1, 256))
    .option("--unit-cap <n>", "live leases on one unit (at first: 1)", wholeNumber(1))
    .option("--unit-cap-for <pattern=n>", "another cap for units that match; repeat for each, or none", capOverride)
    .option("--agent-cap <n>", "live leases of one agent, or none (at first: none)", limit(1))
    .option("--min-ttl <duration>", "the shortest lease (at first: 1s)", durationMs)
    .option("--max-ttl <duration>", "the longest lease (at first: 24h)", durationMs);
}

export function changeOf({ shards, unitCap, unitCapFor, agentCap, minTtl, maxTtl }: SettingsOptions): SettingsChange {
  const change = {
    shards,
    unitCap,
    unitCaps: unitCapFor,
    agentCap: orNull(agentCap),
    minTtlMs: minTtl,
    maxTtlMs: maxTtl,
  };
  return Object.fromEntries(Object.entries(change).filter(([, value]) => value !== undefined));
}

export function printSettings(command: Command, settings: Settings): void {
  const overrides = settings.unitCaps.map(({ pattern, cap }) => `, ${cap} for ${pattern}`).join("");
  const lines = [
    `Store      ${settings.storeId}${settings.paused ? " (paused)" : ""}`,
    `Shards     ${settings.shards}`,
    `Unit cap   ${settings.unitCap}${overrides}`,
    `Agent cap  ${settings.agentCap ?? "none"}`,
    `TTL        ${formatDuration(settings.minTtlMs)} to ${formatDuration(settings.maxTtlMs)}`,
    `Roster     ${settings.roster ? `${settings.roster.members.length} agents` : "none"}`,
  ];
  printResult(command, settings, lines.join("\n"));
}

function capOverride(text: string, earlier: Settings["unitCaps"] = []): Settings["unitCaps"] {
  if (text === "none") return [];
  const [, pattern, cap] = /^(.+)=(\d+)$/.exec(text) ?? [];
  if (!pattern || !cap) throw new InvalidArgumentError("Write it as pattern=cap, such as 'docs/*=3'.");
  return [...earlier, { pattern, cap: wholeNumber(1)(cap) }];
}
