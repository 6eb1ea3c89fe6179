import { type Clock, systemClock } from "../clock.js";
import type { ForgeConfig } from "../config/config.js";
import { gitHubAddress } from "../hosting/github-address.js";
import type { Forge } from "./contract.js";

/** Undefined for plain git. Opening sends no request. */
export async function openForge(
  config: ForgeConfig,
  remoteUrl: string,
  clock: Clock = systemClock,
): Promise<Forge | undefined> {
  if (config.kind === "git") return undefined;
  const { openGitHubForge } = await import("./github/forge.js");
  return openGitHubForge(gitHubAddress(config, remoteUrl), clock);
}
