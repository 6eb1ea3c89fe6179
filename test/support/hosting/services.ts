import { onTestFinished, vi } from "vitest";
import type { Clock } from "../../../src/clock.js";
import { openHostedTracker } from "../../../src/trackers/open.js";
import { GitHubStandIn } from "./github.js";
import { GitLabStandIn } from "./gitlab.js";
import { JiraStandIn } from "./jira.js";
import { LinearStandIn } from "./linear.js";
import type { StandIn } from "./stand-in.js";

export const GRAPHQL_SERVICES = [
  { name: "Linear", variable: "LINEAR_API_KEY", start: (): Promise<StandIn> => new LinearStandIn().start() },
  { name: "GitHub", variable: "GITHUB_TOKEN", start: (): Promise<StandIn> => new GitHubStandIn().start() },
];

export const REST_SERVICES = [
  { name: "GitLab", variable: "GITLAB_TOKEN", start: (): Promise<StandIn> => new GitLabStandIn().start() },
  { name: "Jira", variable: "JIRA_API_TOKEN", start: (): Promise<StandIn> => new JiraStandIn().start() },
];

export const SERVICES = [...GRAPHQL_SERVICES, ...REST_SERVICES];

/** A clock that skips each wait, and keeps count. */
export function skippingClock(): Clock & { sleptMs: number } {
  const clock = {
    sleptMs: 0,
    now: () => Date.now() + clock.sleptMs,
    monotonic: () => performance.now() + clock.sleptMs,
    sleep: async (ms: number) => {
      clock.sleptMs += ms;
    },
  };
  return clock;
}

export function useEnv(env: Record<string, string>) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function trackerOn(service: StandIn, { clock = skippingClock(), env = service.env, scope = {} } = {}) {
  useEnv(env);
  return openHostedTracker({ ...service.tracker, ...scope } as never, "", clock);
}
