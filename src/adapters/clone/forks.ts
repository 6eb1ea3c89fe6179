import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import type { Forks } from "../../driver/ports.js";
import { DroverError } from "../../errors.js";
import { type Git, withoutCredentials } from "../../git/git.js";
import { diffSince } from "../../leases/forks/diff.js";
import type { Leases } from "../../leases/leases.js";
import { absoluteUrl } from "../../leases/stores/git/location.js";
import type { Clone } from "./clone.js";

/** A fork that is slow or huge holds up the driver for no longer than this. */
const TIMEOUT_MS = 60_000;
const FETCH = [
  ...["-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--prune"],
  ...["--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--end-of-options"],
];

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
      await reach(git, url, [...FETCH, absoluteUrl(url, root), `+refs/heads/${prefix}*:${local}*`]);
      const listing = await git.run(["for-each-ref", "--format=%(objectname) %(refname)", local.replace(/[^/]*$/, "")]);
      const refs = [...listing.matchAll(/^(\w+) (.+)$/gm)].filter(([, , ref]) => ref?.startsWith(local));
      return new Map(refs.map(([, sha = "", ref = ""]) => [ref.slice(local.length), sha]));
    },
    fetchPullRequest: (ref) => reach(clone.online, clone.url, [...FETCH, "origin", `+${ref}:${ref}`]),
    push: (url, branch, sha) =>
      reach(git, url, [
        ...["push", "--no-verify", "--no-follow-tags", "--end-of-options"],
        ...[absoluteUrl(url, root), `+${sha}:refs/heads/${branch}`],
      ]),
    changes: (base, head) => diffSince(git, base, head),
    async whyUnconfined() {
      if (!config.sandbox)
        return 'Work from forks runs only under a sandbox. Set "sandbox: bubblewrap" in drover.yaml.';
      const check = await (await import("../../workers/sandbox.js")).checkSandbox(config.sandbox);
      return check.ok ? undefined : check.reason;
    },
  };
}

async function reach(git: Git, url: string, args: string[]): Promise<void> {
  const { exitCode, stderr } = await git.attempt(args, { timeoutMs: TIMEOUT_MS });
  if (exitCode === 0) return;
  const why = stderr.trim().split("\n").slice(0, 2).join(" ");
  const hint = "Check the address, and that git can reach it with no prompt.";
  throw new DroverError("unavailable", `Cannot use ${withoutCredentials(url)}: ${why}`, hint);
}
