import pLimit from "p-limit";
import { CredentialsError, DroverError } from "../../errors.js";
import { type GitResult, withoutCredentials } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";
import { RefusedContentError } from "../journal.js";
import type { Heartbeat, Move, Remote, Tips } from "../ports.js";
import type { Entry } from "../rules/events.js";
import { journalBranch } from "../rules/names.js";
import type { Clone } from "./clone.js";
import { formatEntry, parseEntry } from "./entry-format.js";

export const HEARTBEAT_BRANCH = "drover/heartbeat";

const LIST_TIMEOUT_MS = 60_000;
const PUSH_TIMEOUT_MS = 10 * 60_000;
const FETCH_TIMEOUT_MS = 60 * 60_000;
const PUSH = ["push", "--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--no-recurse-submodules"];
const FETCH = [
  "fetch",
  "--quiet",
  "--prune",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
  "--update-shallow",
];

const LOST_SWAP =
  /stale info|cannot lock ref|failed to update ref|atomic transaction failed|reference already exists|incorrect old value/;
/** A file or a push that is too large, or a secret, in the words of git, GitHub, GitLab or a proxy. */
const REFUSED_CONTENT =
  /exceeds .*(size|limit)|Large files detected|too large|HTTP 413|cannot contain secrets|secrets detected/i;
const REFUSED_LOGIN =
  /Authentication failed|could not read (Username|Password)|Permission denied \(|Permission to .* denied|returned error: 40[13]|Host key verification failed/;

export class GitRemote implements Remote {
  private readonly oneFetch = pLimit(1);

  constructor(
    private readonly clone: Clone,
    private readonly heartbeatUrl?: string,
  ) {}

  async tips(): Promise<Tips> {
    const listing = await this.reach(["ls-remote", "--heads", "origin"], LIST_TIMEOUT_MS);
    return new Map(
      [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(([, sha = "", branch = ""]) => [branch, sha]),
    );
  }

  /** The branch that the remote's HEAD names, whether or not it exists. */
  async defaultBranch(): Promise<string | undefined> {
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(
      await this.reach(["ls-remote", "--symref", "origin", "HEAD"], LIST_TIMEOUT_MS),
    )?.[1];
  }

  async fetch(prefixes: string[]): Promise<void> {
    const refspecs = prefixes.map((prefix) => `+refs/heads/${prefix}*:refs/remotes/origin/${prefix}*`);
    await this.oneFetch(() => this.reach([...FETCH, "origin", ...refspecs], FETCH_TIMEOUT_MS));
  }

  async entries(epic: string, tip: string, after: string | null): Promise<Entry[] | undefined> {
    const range = after ? `${after}..${tip}` : tip;
    const read = (mayFail: boolean): Promise<GitResult> =>
      this.clone.git.attempt(
        ["log", "-z", "--reverse", "--first-parent", "--encoding=UTF-8", "--format=%H %P%n%b", range, "--"],
        { mayFail },
      );
    let log = await read(true);
    if (log.exitCode !== 0) log = await this.fetch([journalBranch(epic)]).then(() => read(false));
    const commits = log.stdout.toString().split("\0").slice(0, -1);
    if (commits.length === 0 || (commits[0]?.split(/[ \n]/, 2)[1] || null) !== after) return undefined;
    return commits.map((commit) => parseEntry(commit.slice(commit.indexOf("\n")), epic, commit));
  }

  seal(entry: Entry, parent: string | null): Promise<string> {
    const { git, emptyTree } = this.clone;
    return git.run(["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), emptyTree], {
      input: formatEntry(entry),
    });
  }

  async push(moves: Move[]): Promise<boolean> {
    const leases = moves.map(({ branch, from }) => `--force-with-lease=refs/heads/${branch}:${from ?? ""}`);
    const refspecs = moves.map(({ branch, to }) => `${to ?? ""}:refs/heads/${branch}`);
    const result = await this.attempt([...PUSH, "--atomic", ...leases, "origin", ...refspecs], PUSH_TIMEOUT_MS);
    if (result.exitCode === 0) return true;
    const said = `${result.stdout}\n${result.stderr}`;
    if (REFUSED_CONTENT.test(said)) throw new RefusedContentError(reasonsIn(result));
    if (/No space left/.test(said) || !/^!\t/m.test(said) || /remote failure/.test(said))
      throw this.unreachable(result);
    if (LOST_SWAP.test(said) && !/exists; cannot create/.test(said)) return false;
    const branches = moves.map(({ branch }) => branch).join(" and ");
    const hint = "Let these branches accept Drover's pushes, and do not keep one checked out in the remote itself.";
    throw new DroverError("failure", `The remote rejected ${branches}:\n${reasonsIn(result)}`, hint);
  }

  async beat(heartbeat: Heartbeat): Promise<void> {
    const { git, emptyTree } = this.clone;
    const input = `Heartbeat [skip ci]\n\n${JSON.stringify({ version: 1, ...heartbeat })}\n`;
    const sha = await git.run(["commit-tree", "--no-gpg-sign", emptyTree], { input });
    await this.reach([...PUSH, "origin", `+${sha}:refs/heads/${HEARTBEAT_BRANCH}`], LIST_TIMEOUT_MS);
    if (!this.heartbeatUrl) return;
    const reply = await fetch(this.heartbeatUrl, { signal: AbortSignal.timeout(10_000) });
    await reply.body?.cancel();
    if (!reply.ok) throw new Error(`heartbeat.url answered ${reply.status}.`);
  }

  private async reach(args: string[], timeoutMs: number): Promise<string> {
    const result = await this.attempt(args, timeoutMs);
    if (result.exitCode !== 0) throw this.unreachable(result);
    return result.stdout.toString();
  }

  /** Tries again after a lock, or after another process has fetched into the same clone. */
  private async attempt(args: string[], timeoutMs: number): Promise<GitResult> {
    for (let tries = 1; ; tries++) {
      const result = await this.clone.online.attempt(args, { timeoutMs });
      const cleared = await clearLocks(result.stderr, this.clone.url, this.clone.git.directory);
      const raced = args[0] === "fetch" && /cannot lock ref|unable to update local ref/.test(result.stderr);
      if (result.exitCode === 0 || tries === 10 || !(cleared || raced)) return result;
    }
  }

  private unreachable({ stderr }: GitResult): DroverError {
    const url = withoutCredentials(this.clone.url);
    const why = stderr.trim().split("\n").slice(0, 2).join(" ");
    if (REFUSED_LOGIN.test(stderr)) {
      return new CredentialsError(
        `${url} refused the credentials: ${why}`,
        "Make `git push` work there with no prompt.",
      );
    }
    return new DroverError(
      "unavailable",
      `Cannot reach ${url}: ${why}`,
      "Check the network and the remote, then run it again.",
    );
  }
}

/** What the remote said of a push that it refused, and then git's word for it. */
function reasonsIn({ stdout, stderr }: GitResult): string {
  const verdicts = [...stdout.toString().matchAll(/^!\t.*\t(.+)$/gm)].map(([, verdict = ""]) => verdict);
  const lines = [...stderr.split("\n"), ...new Set(verdicts)].map((line) => line.trim());
  return lines.filter((line) => !/^(remote:|error: failed to push.*|)$/.test(line)).join("\n");
}
