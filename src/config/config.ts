import type { Role, Tier } from "../agents/roles.js";
import type { ConfigFile } from "./schema.js";

export type AgentConfig = ConfigFile["agent"] & { models: Record<Tier, string> };
export type TrackerConfig = ConfigFile["tracker"];
export type ForgeConfig = ConfigFile["forge"];

type Duration = "driverTtl" | "stallAfter" | "stepTimeout" | "outageLimit" | "pollEvery";

/** In code, the name of an amount says its unit. */
type WithUnit<Key extends keyof ConfigFile, Unit extends string> = { [K in Key as `${K}${Unit}`]: ConfigFile[K] };

/**
 * drover.yaml, checked and with its defaults filled in. A key that is added to the schema appears here by itself.
 * Its paths count from the top of the repository, wherever the file is.
 */
export interface Config
  extends Omit<
      ConfigFile,
      "version" | "agent" | "models" | "roles" | "fallback" | Duration | "maxMemory" | "baseEvery"
    >,
    Partial<WithUnit<"baseEvery", "Ms">>,
    WithUnit<Duration, "Ms">,
    WithUnit<"maxMemory", "Bytes"> {
  /** The file's folder, if it is not the top of the repository. */
  folder?: string | undefined;
  /** The agent of each role, and its tier where the operator chose one. */
  roles: Record<Role, { agent: AgentConfig; tier?: Tier }>;
  fallback?: AgentConfig[] | undefined;
}

/** What a task keeps for itself where there is no drover.yaml. */
export type TaskCommands = Pick<Config, "verify" | "setup" | "setupWhen">;
