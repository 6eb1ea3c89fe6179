import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import type { Forks } from "../../driver/ports.js";
import { isSignedLog, takesSignatures } from "../../leases/addresses.js";
import { diffSince } from "../../leases/forks/diff.js";
import type { Leases } from "../../leases/leases.js";
import { absoluteUrl } from "../../leases/stores/git/location.js";
import type { StorePlace } from "../lease-store.js";
import type { Clone } from "./clone.js";
import { ForkFetches, reach } from "./fork-fetches.js";

interface Means {
  clone: Clone;
  config: Config;
  root: string;
  store: StorePlace;
  leases(): Promise<Leases>;
  /** The forks are the user's own, so they are reached with the repository's transport settings. A stranger's never is. */
  own: boolean;
}

export function gitForks({ clone, config, root, store, leases, own }: Means): Forks {
  const sequences = isSignedLog(config.leases) && store.identity !== undefined;
  const enrols = config.forks.enrol && takesSignatures(config.leases) && store.identity !== undefined;
  const git = own ? clone.online : clone.abroad;
  const fetches = new ForkFetches(own ? Number.POSITIVE_INFINITY : config.forks.maxFetch);
  return {
    settings: async () => (await leases()).settings(),
    async sequence() {
      if (!sequences) return { decided: 0, skipped: [] };
      const { sequenceRequests } = await import("../../leases/stores/log/sequence.js");
      const { decided, skipped } = await sequenceRequests(config.leases, store);
      const notes = skipped.map(({ agent, why }) => `The requests of ${agent} were skipped: ${why}`);
      return { decided: decided.length, skipped: notes };
    },
    ...(enrols && {
      enrol: async (settings) =>
        (await import("../../leases/enrolment.js")).enrolKeys(await leases(), settings, store.directory),
    }),
    ...(sequences && { forceRelease: async (request) => (await leases()).forceRelease(request) }),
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
