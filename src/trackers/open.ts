import { type Clock, systemClock } from "../clock.js";
import type { TrackerConfig } from "../config/config.js";
import type { Tracker } from "./contract.js";
import type { HostedTracker, IssueService } from "./hosted/contract.js";

type HostedConfig = Exclude<TrackerConfig, { kind: "files" }>;

/** Opening sends no request. */
export async function openTracker(config: TrackerConfig, root: string, remoteUrl: string): Promise<Tracker> {
  if (config.kind !== "files") return openHostedTracker(config, remoteUrl);
  const { filesTracker } = await import("./files.js");
  return filesTracker(root, config.dir);
}

export async function openHostedTracker(
  config: HostedConfig,
  remoteUrl: string,
  clock: Clock = systemClock,
): Promise<HostedTracker> {
  const { hostedTracker } = await import("./hosted/tracker.js");
  return hostedTracker(await openService(config, remoteUrl, clock));
}

/** It loads only the adapter that is named. */
async function openService(config: HostedConfig, remoteUrl: string, clock: Clock): Promise<IssueService> {
  switch (config.kind) {
    case "linear":
      return new (await import("./linear/service.js")).LinearService(config, clock);
    case "gitea":
      return new (await import("./gitea/service.js")).GiteaService(config, remoteUrl, clock);
    case "github":
      return new (await import("./github/service.js")).GitHubService(config, remoteUrl, clock);
    case "gitlab":
      return new (await import("./gitlab/service.js")).GitLabService(config, remoteUrl, clock);
    case "jira":
      return new (await import("./jira/service.js")).JiraService(config, clock);
  }
}
