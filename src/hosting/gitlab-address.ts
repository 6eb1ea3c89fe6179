import { DroverError } from "../errors.js";
import { withoutCredentials } from "../git/git.js";
import { partsOfRemote } from "./remote-parts.js";

export interface GitLabAddress {
  /** Where people find the server, with no slash at its end. It may have a path. */
  site: string;
  /** The project's path: a group, any subgroups, and a name. */
  project: string;
}

const PUBLIC_SITE = "https://gitlab.com";
const PUBLIC_HOST = /^(altssh\.|www\.)?gitlab\.com$/;

/** The server is never guessed: that could send the token to a host that it is not meant for. */
export function gitLabAddress(config: { repo?: string; url?: string }, remoteUrl: string): GitLabAddress {
  const site = (config.url ?? PUBLIC_SITE).replace(/(\/api\/v4)?\/*$/, "");
  const host = partsOfRemote(remoteUrl)?.host;
  if (!config.url && config.repo && host && !PUBLIC_HOST.test(host)) {
    const hint = `In drover.yaml, set \`url: https://${host}\`, or \`url: ${PUBLIC_SITE}\` if the project is there.`;
    throw new DroverError("usage", `Cannot tell which GitLab server has ${config.repo}.`, hint);
  }
  const project = config.repo ?? projectIn(remoteUrl, site);
  if (project?.includes("/")) return { site, project };
  throw new DroverError(
    "usage",
    `Cannot tell the GitLab project from "${withoutCredentials(remoteUrl)}".`,
    "In drover.yaml, set `repo: GROUP/NAME`, and for a server of your own `url: https://HOST`.",
  );
}

/** The `url` for a remote on `named`, which is glab's `GITLAB_HOST`, or an empty one on gitlab.com. Otherwise undefined. */
export function gitLabUrlOf(host = "", named = ""): string | undefined {
  if (PUBLIC_HOST.test(host)) return "";
  const url = named.includes("://") ? named : `https://${named}`;
  return /^https?:/.test(url) && URL.canParse(url) && new URL(url).hostname === host ? url : undefined;
}

/** A server that lives under a path has it in its HTTP remotes, and not in its ssh ones. */
function projectIn(remoteUrl: string, site: string): string | undefined {
  const remote = partsOfRemote(remoteUrl);
  if (!remote || (site === PUBLIC_SITE && !PUBLIC_HOST.test(remote.host))) return undefined;
  const prefix = remote.origin ? `${new URL(site).pathname}/`.replace(/^\/+/, "") : "";
  return remote.path.startsWith(prefix) ? remote.path.slice(prefix.length) : remote.path;
}
