import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Kind, NAMED_KINDS } from "../agents/kinds.js";
import type { Checkout } from "../git/checkout.js";
import { remoteNames, settingOf } from "../git/checkout.js";
import { Git } from "../git/git.js";
import { isGitHubHost } from "../hosting/github-address.js";
import { gitLabUrlOf } from "../hosting/gitlab-address.js";
import { realRemote } from "../hosting/real-remote.js";
import { partsOfRemote } from "../hosting/remote-parts.js";
import { type Commands, detectCommands } from "./detect-commands.js";

export interface Detected extends Commands {
  copy: string[];
  /** Only where there are several, and none is `origin`. */
  remote?: string | undefined;
  forge: "git" | "github" | "gitea" | "gitlab";
  /** Only for a GitLab of the team's own. */
  forgeUrl?: string | undefined;
  /** Null if none is installed. */
  agent: Kind | null;
}

/** Not `.env.production` and the like: a worker has no need of those secrets. */
const ENV_FILE = /(^|\/)\.env(\.(dev|development|test|testing))?(\.local)?$/;

/** What a first drover.yaml should say, from the repository and the environment. It asks no server. */
export async function detect(checkout: Checkout, env: NodeJS.ProcessEnv, directory = checkout.root): Promise<Detected> {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  const installed = (program: string): boolean => folders.some((folder) => existsSync(join(folder, program)));
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const ignored = (await new Git(directory).run(listing)).split("\0");
  const remotes = remoteNames(checkout);
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  const url = await realRemote(settingOf(checkout, `remote.${remote}.url`) ?? "", checkout.config, env.GIT_SSH_COMMAND);
  const { host, origin } = partsOfRemote(url) ?? {};
  const gitLabUrl = env.GITLAB_TOKEN ? gitLabUrlOf(host, env.GITLAB_HOST) : undefined;
  let forge: Detected["forge"] = "git";
  if (isGitHubHost(host)) forge = env.GITHUB_TOKEN || installed("gh") ? "github" : "git";
  else if (gitLabUrl !== undefined) forge = "gitlab";
  // The token would be sent to that host, so the token alone is not enough of a sign.
  else if (env.GITEA_TOKEN && origin && (origin.includes("gitea") || existsSync(join(checkout.root, ".gitea"))))
    forge = "gitea";
  return {
    ...detectCommands(directory),
    copy: ignored.filter((path) => ENV_FILE.test(path)),
    remote: remotes.length > 1 && remote !== "origin" ? remote : undefined,
    forge,
    ...(forge === "gitlab" && gitLabUrl && { forgeUrl: gitLabUrl }),
    agent: NAMED_KINDS.find(installed) ?? null,
  };
}
