import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import type { Forks } from "../../driver/ports.js";
import { diffSince } from "../../leases/forks/diff.js";
import type { Leases } from "../../leases/leases.js";
import { absoluteUrl } from "../../leases/stores/git/location.js";
import type { Clone } from "./clone.js";
import { ForkFetches, reach } from "./fork-fetches.js";

interface Means {
  clone: Clone;
  config: Config;
  root: string;
  /** The project's folder. */
  directory: string;
  leases(): Promise<Leases>;
  /** The forks are the user's own, so they are reached with the repository's transport settings. A stranger's never is. */
  own: boolean;
}

export function gitForks({ clone, config, root, directory, leases, own }: Means): Forks {
  const git = own ? clone.online : clone.abroad;
  const fetches = new ForkFetches(own ? Number.POSITIVE_INFINITY : config.forks.maxFetch);
  return {
    settings: async () => (await leases()).settings(),
    async sequence() {
      if (!config.leases.startsWith("log+") || !process.env.DROVER_IDENTITY) return [];
      const { sequenceRequests } = await import("../../leases/stores/log/sequence.js");
      const { skipped } = await sequenceRequests(config.leases, { directory, committer: clone.committer });
      return skipped.map(({ agent, why }) => `The requests of ${agent} were skipped: ${why}`);
    },
    async branches(url, prefix) {
      const local = `refs/forks/${shortDigest(url, 16)}/${prefix}`;
      return fetches.branches({ git, url, address: absoluteUrl(url, root) }, `refs/heads/${prefix}`, local);
    },
    fetchPullRequest: (ref) => fetches.ref({ git: clone.online, url: clone.url, address: "origin" }, ref),
    whyNotFetched: async (sha) => fetches.whyNot(sha),
    async push(url, branch, sha) {
      await reach({ git, url }, [
        ...["push", "--no-verify", "--no-follow-tags", "--end-of-options"],
        ...[absoluteUrl(url, root), `+${sha}:refs/heads/${branch}`],
      ]);
    },
    changes: (base, head) => diffSince(git, base, head),
    async whyUnconfined() {
      if (!config.sandbox)
        return 'Work from forks runs only under a sandbox. Set "sandbox: bubblewrap" in drover.yaml.';
      const check = await (await import("../../workers/sandbox.js")).checkSandbox(config.sandbox);
      return check.ok ? undefined : check.reason;
    },
  };
}
