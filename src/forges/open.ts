import { type Clock, systemClock } from "../clock.js";
import type { ForgeConfig } from "../config/config.js";
import type { HostedForge } from "./contract.js";

/** Undefined for plain git. It loads only the adapter that is named, and sends no request. */
export async function openForge(
  config: ForgeConfig,
  remoteUrl: string,
  clock: Clock = systemClock,
): Promise<HostedForge | undefined> {
  switch (config.kind) {
    case "git":
      return undefined;
    case "github":
      return (await import("./github/forge.js")).openGitHubForge(config, remoteUrl, clock);
    case "gitea":
      return (await import("./gitea/forge.js")).openGiteaForge(config, remoteUrl, clock);
    case "gitlab":
      return (await import("./gitlab/forge.js")).openGitLabForge(config, remoteUrl, clock);
    default:
      return config satisfies never;
  }
}
