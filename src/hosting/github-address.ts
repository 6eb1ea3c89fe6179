import { DroverError } from "../errors.js";
import { withoutCredentials } from "../git/git.js";
import { partsOfRemote } from "./remote-parts.js";

export interface GitHubAddress {
  /** The root of the REST API. */
  api: string;
  owner: string;
  repo: string;
}

const PUBLIC_API = "https://api.github.com";

export function isGitHubHost(host = ""): boolean {
  return /^(ssh\.|www\.)?github\.com$/.test(host);
}

/** The API's host is never guessed from the remote: that could send the token to a host that is not GitHub. */
export function gitHubAddress(config: { repo?: string; url?: string }, remoteUrl: string): GitHubAddress {
  const { host, path } = partsOfRemote(remoteUrl) ?? {};
  const usable = config.url !== undefined || isGitHubHost(host);
  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(config.repo ?? (usable ? path : undefined) ?? "") ?? [];
  if (owner && repo) return { api: (config.url ?? PUBLIC_API).replace(/\/+$/, ""), owner, repo };
  throw new DroverError(
    "usage",
    `Cannot tell the GitHub repository from "${config.repo ?? withoutCredentials(remoteUrl)}".`,
    "In drover.yaml, set `repo: OWNER/NAME`, and for GitHub Enterprise Server `url: https://HOST/api/v3`.",
  );
}
