import { sizeText } from "../../disk.js";
import { DroverError } from "../../errors.js";
import type { GitResult } from "../../git/errors.js";
import { type Git, type GitOptions, withoutCredentials } from "../../git/git.js";
import { type Quarantine, withQuarantine } from "./quarantine.js";

/** A fork that is slow holds up the driver for no longer than this. */
const TIMEOUT_MS = 60_000;
const DEFAULT_MOST_BYTES = 100 * 2 ** 20;
const MOST_LISTING_BYTES = 2 ** 20;
const FETCH = [
  ...["-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--keep", "--stdin"],
  ...["--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--end-of-options"],
];

interface Remote {
  git: Git;
  /** As people know it, and as git is given it. */
  url: string;
  address: string;
}

/** The commit of each ref, by what its name has after a prefix. */
type Refs = Map<string, string>;

/** Brings strangers' commits into the clone, each fetch within a limit on its size. */
export class ForkFetches {
  /** Remembered, so that each look at a fork does not download them again. */
  private readonly tooLarge = new Set<string>();

  constructor(private readonly mostBytes = DEFAULT_MOST_BYTES) {}

  /** The refs that start with `prefix`. Those that are within the limit are kept under `local`. */
  async branches(remote: Remote, prefix: string, local: string): Promise<Refs> {
    const deadline = performance.now() + TIMEOUT_MS;
    const listed = refsIn(await list(remote, `${prefix}*`), prefix);
    const format = "--format=%(objectname)%09%(refname)";
    const kept = refsIn(await remote.git.run(["for-each-ref", format, local.replace(/[^/]*$/, "")]), local);
    const gone = [...kept.keys()].filter((name) => !listed.has(name));
    await updateRefs(
      remote,
      gone.map((name) => `delete ${local}${name}`),
    );
    const moved = [...listed].filter(([name, sha]) => kept.get(name) !== sha);
    await this.keep(remote, new Map(moved.map(([name, sha]) => [local + name, sha])), deadline);
    return listed;
  }

  /** One ref, which keeps its name. */
  async ref(remote: Remote, ref: string): Promise<void> {
    const deadline = performance.now() + TIMEOUT_MS;
    const sha = refsIn(await list(remote, ref), ref).get("");
    if (sha === undefined) throw unusable(remote.url, `it has no ${ref}`);
    await this.keep(remote, new Map([[ref, sha]]), deadline);
  }

  whyNot(sha: string): string | undefined {
    if (!this.tooLarge.has(sha)) return undefined;
    const remedy =
      'Offer a commit with less in its history, or have a maintainer raise "forks.maxFetch" in drover.yaml.';
    return `It was not fetched, since it brings more than ${sizeText(this.mostBytes)}. ${remedy}`;
  }

  /** If the refs are too large together, each is tried alone, so that one holds up no other. */
  private async keep(remote: Remote, refs: Refs, deadline: number): Promise<void> {
    const wanted = [...refs].filter(([, sha]) => !this.tooLarge.has(sha));
    const shas = [...new Set(wanted.map(([, sha]) => sha))];
    if (shas.length === 0) return;
    if (await withQuarantine(remote.git, (quarantine) => this.fetch(remote, shas, quarantine, deadline))) {
      await updateRefs(
        remote,
        wanted.map(([ref, sha]) => `update ${ref} ${sha}`),
      );
    } else if (shas.length > 1) {
      for (const one of wanted) await this.keep(remote, new Map([one]), deadline);
    } else for (const sha of shas) this.tooLarge.add(sha);
  }

  private async fetch(remote: Remote, shas: string[], quarantine: Quarantine, deadline: number): Promise<boolean> {
    const { overQuota } = await reach(remote, [...FETCH, remote.address], {
      input: `${shas.join("\n")}\n`,
      env: quarantine.env,
      quota: { folder: quarantine.folder, bytes: this.mostBytes },
      timeoutMs: Math.max(1, Math.round(deadline - performance.now())),
    });
    // A file that packs well arrives small, and is large in each worktree.
    return !overQuota && (await quarantine.unpackedBytes()) <= this.mostBytes;
  }
}

/** It throws unless git succeeds, or is stopped at its quota. */
export async function reach(
  { git, url }: Omit<Remote, "address">,
  args: string[],
  options?: GitOptions,
): Promise<GitResult> {
  const result = await git.attempt(args, { timeoutMs: TIMEOUT_MS, ...options });
  if (result.exitCode === 0 || result.overQuota) return result;
  throw unusable(url, result.stderr.trim().split("\n").slice(0, 2).join(" "));
}

function unusable(url: string, why: string): DroverError {
  const hint = "Check the address, and that git can reach it with no prompt.";
  return new DroverError("unavailable", `Cannot use ${withoutCredentials(url)}: ${why}`, hint);
}

async function list(remote: Remote, pattern: string): Promise<string> {
  const heads = pattern.startsWith("refs/heads/") ? ["--heads"] : [];
  const args = ["ls-remote", "--refs", ...heads, "--end-of-options", remote.address, pattern];
  const { stdout } = await reach(remote, args, { maxBytes: MOST_LISTING_BYTES });
  if (stdout.length >= MOST_LISTING_BYTES) throw unusable(remote.url, `it has too many branches named ${pattern}`);
  return stdout.toString();
}

function refsIn(listing: string, prefix: string): Refs {
  const refs = [...listing.matchAll(/^(\w+)\t(.+)$/gm)].filter(([, , ref]) => ref?.startsWith(prefix));
  return new Map(refs.map(([, sha = "", ref = ""]) => [ref.slice(prefix.length), sha]));
}

async function updateRefs({ git }: Remote, commands: string[]): Promise<void> {
  if (commands.length > 0) await git.run(["update-ref", "--stdin"], { input: `${commands.join("\n")}\n` });
}
