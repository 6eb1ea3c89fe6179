// What the rest of Drover must know of each hosted forge and tracker. It is plain data, so reading it loads no adapter.

interface Service {
  /** As people write it. */
  name: string;
  /**
   * The variables that may hold its credentials. Its adapter can read no others, and no worker inherits these. Each is
   * withheld whether or not the project uses the service.
   */
  secrets: readonly string[];
  /** The variable that names its account. It is withheld too, but its value is no secret: a commit may hold it. */
  login?: string;
  /** What a person runs to merge a pull request, if the service has a program for that. Otherwise they are shown git's. */
  mergeCommand?(pullRequest: { number: number; url: string }, isLinear: boolean): [string, ...string[]];
  /** The same, to approve one. */
  approveCommand?(pullRequest: { number: number; url: string }): [string, ...string[]];
}

const DECLARED = {
  github: {
    name: "GitHub",
    secrets: ["GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"],
    approveCommand: ({ url }) => ["gh", "pr", "review", url, "--approve"],
    mergeCommand: ({ url }, isLinear) => ["gh", "pr", "merge", url, isLinear ? "--rebase" : "--merge"],
  },
  gitea: {
    name: "Gitea",
    secrets: ["GITEA_TOKEN"],
    approveCommand: ({ number }) => ["tea", "pulls", "approve", `${number}`],
    mergeCommand: ({ number }, isLinear) => [
      "tea",
      "pulls",
      "merge",
      "--style",
      isLinear ? "rebase" : "merge",
      `${number}`,
    ],
  },
  gitlab: {
    name: "GitLab",
    secrets: ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
    approveCommand: ({ number }) => ["glab", "mr", "approve", `${number}`],
    mergeCommand: ({ number }, isLinear) => ["glab", "mr", "merge", `${number}`, ...(isLinear ? ["--rebase"] : [])],
  },
  jira: { name: "Jira", secrets: ["JIRA_API_TOKEN"], login: "JIRA_EMAIL" },
  linear: { name: "Linear", secrets: ["LINEAR_API_KEY"] },
} as const satisfies Record<string, Service>;

export type ServiceKind = keyof typeof DECLARED;
export type ServiceSecret = (typeof DECLARED)[ServiceKind]["secrets"][number];
export type ServiceLogin = Extract<(typeof DECLARED)[ServiceKind], { login: string }>["login"];

export const SERVICES: Record<ServiceKind, Service> = DECLARED;
export const SERVICE_SECRETS: readonly string[] = Object.values(SERVICES).flatMap(({ secrets }) => secrets);
export const SERVICE_LOGINS: readonly string[] = Object.values(SERVICES).flatMap(({ login }) => login ?? []);
