import type { Command } from "commander";
import type { Config } from "../../config/config.js";
import type { Forge } from "../../forges/contract.js";

export interface ForgeOptions {
  repo?: string;
  apiUrl?: string;
}

export function withForgeOptions(command: Command): Command {
  return command
    .option("--repo <owner/name>", "the GitHub repository (default: from drover.yaml, else this one's remote)")
    .option("--api-url <url>", "the root of GitHub's API, for GitHub Enterprise Server");
}

/** What drover.yaml says of forks, or the defaults where there is no repository or no file. */
export async function forkSettings(): Promise<Pick<Config, "forge" | "forks" | "remote">> {
  const [{ findProject }, { loadForkSettings }] = await Promise.all([
    import("../../config/project-folder.js"),
    import("../../config/load.js"),
  ]);
  const project = await findProject(process.cwd()).catch(() => undefined);
  return loadForkSettings(project?.directory ?? process.cwd(), project?.folder);
}

/** These commands ask GitHub, even where the driver uses plain git. */
export async function gitHubForge({ repo, apiUrl }: ForgeOptions): Promise<Forge> {
  const [{ openGitHubForge }, { systemClock }] = await Promise.all([
    import("../../forges/github/forge.js"),
    import("../../clock.js"),
  ]);
  const { forge, remote } = await forkSettings();
  const configured = forge.kind === "github" ? forge : undefined;
  const wanted = { repo: repo ?? configured?.repo, url: apiUrl ?? configured?.url };
  return openGitHubForge(wanted, wanted.repo === undefined ? await remoteUrl(remote) : "", systemClock);
}

/** Whether drover.yaml or the remote's address says that the project is on GitHub. */
export async function isOnGitHub(): Promise<boolean> {
  const [{ isGitHubHost }, { partsOfRemote }] = await Promise.all([
    import("../../hosting/github-address.js"),
    import("../../hosting/remote-parts.js"),
  ]);
  const { forge, remote } = await forkSettings();
  return forge.kind === "github" || isGitHubHost(partsOfRemote(await remoteUrl(remote))?.host);
}

async function remoteUrl(remote: string | undefined): Promise<string> {
  const [{ findCheckout, remoteOf }, { realRemote }] = await Promise.all([
    import("../../git/checkout.js"),
    import("../../hosting/real-remote.js"),
  ]);
  const checkout = await findCheckout(process.cwd());
  return realRemote(remoteOf(checkout, remote).url, checkout.config, process.env.GIT_SSH_COMMAND);
}
