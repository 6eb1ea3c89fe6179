import { type Clock, systemClock } from "../clock.js";
import type { TrackerConfig } from "../config/config.js";
import { gitHubAddress } from "../hosting/github-address.js";
import type { Tracker } from "./contract.js";
import type { HostedTracker } from "./hosted/contract.js";

/** Opening sends no request. */
export async function openTracker(config: TrackerConfig, root: string, remoteUrl: string): Promise<Tracker> {
  if (config.kind !== "files") return openHostedTracker(config, remoteUrl);
  const { filesTracker } = await import("./files.js");
  return filesTracker(root, config.dir);
}

export async function openHostedTracker(
  config: Exclude<TrackerConfig, { kind: "files" }>,
  remoteUrl: string,
  clock: Clock = systemClock,
): Promise<HostedTracker> {
  const { hostedTracker } = await import("./hosted/tracker.js");
  if (config.kind === "linear") {
    const { LinearService } = await import("./linear/service.js");
    return hostedTracker(new LinearService(config, clock));
  }
  const { GitHubClient } = await import("../hosting/github-client.js");
  const { GitHubService } = await import("./github/service.js");
  return hostedTracker(new GitHubService(new GitHubClient(gitHubAddress(config, remoteUrl), clock)));
}
