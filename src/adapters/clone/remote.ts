import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import { conform } from "../../commit-message.js";
import type { Entry } from "../../epic/model/events.js";
import { JOURNALS, journalBranch } from "../../epic/model/names.js";
import { CredentialsError, DroverError } from "../../errors.js";
import { ATOMIC_PUSH_HINT, NO_ATOMIC_PUSH } from "../../git/atomic-push.js";
import { signedRecord } from "../../git/committer.js";
import type { GitResult } from "../../git/errors.js";
import { withoutCredentials } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";
import { fetchByProxy } from "../../hosting/http.js";
import { formatEntry, parseEntry } from "../../journal/format.js";
import type { Heartbeat, Move, RemoteBranches, Tips } from "../../journal/port.js";
import { type Clone, WORK_TRACKING } from "./clone.js";
import { writeEmptyCommit } from "./empty-commit.js";
import { FETCH, FETCH_JOURNAL } from "./fetch.js";
import { commitTree } from "./history.js";
import { pushOrBlame, pushUntilSure, type Refusal, reasonsIn } from "./refusals.js";
import { ALL_TAGS, packTags } from "./tags.js";

export const HEARTBEAT_BRANCH = "drover/heartbeat";

/** The longest that git may print nothing. A transfer that makes progress has no limit. */
const BEAT_SILENCE_MS = 15_000;
const LIST_SILENCE_MS = 60_000;
const TRANSFER_SILENCE_MS = 10 * 60_000;
const PUSH = [
  "push",
  "--porcelain",
  "--progress",
  "--no-verify",
  "--no-signed",
  "--no-follow-tags",
  "--no-recurse-submodules",
];

/** Git's own words for a branch that is not where it was expected, or that another push has locked. */
const LOST_SWAP = /\[rejected\] \(stale info\)|Unable to create '.+\.lock': File exists/;
const PROGRESS =
  /^(remote: )?(\w+ (objects|deltas|connectivity):|Delta compression using|Total \d+ \(delta)|^From \S|^ [ *+=-] .* -> /;
const REFUSED_LOGIN =
  /Authentication failed|could not read (Username|Password)|Permission denied \(|Permission to .* denied|returned error: 40[13]|Host key verification failed/;

export class GitRemote implements RemoteBranches {
  private readonly oneFetch = pLimit(1);
  /** Apart from the others, since a writer that waits to read the journal loses its turn to write. */
  private readonly oneJournalFetch = pLimit(1);

  constructor(
    private readonly clone: Clone,
    private readonly heartbeatUrl?: string,
    /** Sends what the remote must have before it takes these moves. */
    private readonly sendAhead?: (moves: Move[]) => Promise<void>,
  ) {}

  async tips(): Promise<Tips> {
    const listing = await this.reach(["ls-remote", "--heads", "origin"], LIST_SILENCE_MS);
    return new Map(
      [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(([, sha = "", branch = ""]) => [branch, sha]),
    );
  }

  /** The branch that the remote's HEAD names, whether or not it exists. */
  async defaultBranch(): Promise<string | undefined> {
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(
      await this.reach(["ls-remote", "--symref", "origin", "HEAD"], LIST_SILENCE_MS),
    )?.[1];
  }

  async fetch(prefixes: string[]): Promise<void> {
    const refspecs = prefixes.map((prefix) => `+refs/heads/${prefix}*:${this.clone.tracking}${prefix}*`);
    // Tags can bring the whole history, which reading a journal does not need. And only the team's count.
    const isBookkeeping = prefixes.every((prefix) => prefix.startsWith("drover/"));
    const tags = isBookkeeping || this.clone.tracking === WORK_TRACKING ? [] : [ALL_TAGS];
    await this.oneFetch(async () => {
      await this.reach([...FETCH, "--update-shallow", "origin", ...refspecs, ...tags], TRANSFER_SILENCE_MS);
      await packTags(this.clone);
    });
  }

  async fetchJournal(epic: string): Promise<string | null> {
    const { git, tracking } = this.clone;
    await this.bringJournal(epic);
    const { stdout } = await git.attempt(["rev-parse", "--quiet", "--verify", `${tracking}${journalBranch(epic)}`], {
      mayFail: true,
    });
    return stdout.toString().trim() || null;
  }

  async entries(epic: string, tip: string, after: string | null): Promise<Entry[] | undefined> {
    const range = after ? `${after}..${tip}` : tip;
    const read = (mayFail: boolean): Promise<GitResult> =>
      this.clone.git.attempt(
        ["log", "-z", "--reverse", "--first-parent", "--encoding=UTF-8", "--format=%H %P%n%b", range, "--"],
        { mayFail },
      );
    let log = await read(true);
    if (log.exitCode !== 0) log = await this.bringJournal(epic).then(() => read(false));
    const commits = log.stdout.toString().split("\0").slice(0, -1);
    if (commits.length === 0 || (commits[0]?.split(/[ \n]/, 2)[1] || null) !== after) return undefined;
    return commits.map((commit) => parseEntry(commit.slice(commit.indexOf("\n")), epic, commit));
  }

  seal(entry: Entry, parent: string | null): Promise<string> {
    return this.record(formatEntry(entry, this.clone.committer), parent);
  }

  async push(moves: Move[]): Promise<boolean> {
    await this.sendAhead?.(moves);
    return pushOrBlame(moves, {
      send: (some) => this.send(some),
      tips: () => this.tips(),
      emptied: (move) => this.emptied(move),
      sleep: setTimeout,
    });
  }

  /** Moves one branch. Whatever the remote says, nothing else is ever sent to it. */
  async pushOne(move: Move): Promise<boolean | { refused: string }> {
    await this.sendAhead?.([move]);
    const sent = await pushUntilSure([move], {
      send: (some) => this.send(some, []),
      tips: () => this.tips(),
      sleep: setTimeout,
    });
    if (typeof sent === "boolean") return sent;
    if (sent.outage) throw sent.outage;
    return { refused: sent.reasons };
  }

  async beat(heartbeat: Heartbeat): Promise<void> {
    const sha = await this.heartbeatCommit(heartbeat);
    await this.reach([...PUSH, "origin", `+${sha}:refs/heads/${HEARTBEAT_BRANCH}`], BEAT_SILENCE_MS);
    if (!this.heartbeatUrl) return;
    const reply = await fetchByProxy(this.heartbeatUrl, { signal: AbortSignal.timeout(10_000) });
    await reply.body?.cancel();
    if (!reply.ok) throw new Error(`heartbeat.url answered ${reply.status}.`);
  }

  heartbeatCommit(heartbeat: Heartbeat): Promise<string> {
    const { committer } = this.clone;
    const json = JSON.stringify({ version: 1, ...heartbeat }, null, committer.style === "plain" ? 0 : 1);
    return this.record(`${conform(`Heartbeat [skip ci]\n\n${json}`, committer)}\n`, null);
  }

  /** A commit with no files. */
  async record(message: string, parent: string | null): Promise<string> {
    const { git, emptyTree: tree, committer } = this.clone;
    const unsigned = ["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree];
    return (
      (await signedRecord(git, committer, { tree, parent, message })) ??
      (await writeEmptyCommit(this.clone, parent, message)) ??
      git.run(unsigned, { input: message })
    );
  }

  /** One push, which is not repeated if it is refused. */
  async send(moves: Move[], options = ["--atomic"]): Promise<boolean | Refusal> {
    const leases = moves.map(({ branch, from }) => `--force-with-lease=refs/heads/${branch}:${from ?? ""}`);
    const refspecs = moves.map(({ branch, to }) => `${to ?? ""}:refs/heads/${branch}`);
    const result = await this.attempt([...PUSH, ...options, ...leases, "origin", ...refspecs], TRANSFER_SILENCE_MS);
    if (result.exitCode === 0) return true;
    const said = `${result.stdout}\n${result.stderr}`;
    if (NO_ATOMIC_PUSH.test(result.stderr)) {
      const message = `${withoutCredentials(this.clone.url)} does not support atomic pushes, which Drover needs.`;
      throw new DroverError("failure", message, ATOMIC_PUSH_HINT);
    }
    const hasVerdict = /^!\t/m.test(said) && !/remote failure/.test(said);
    const outage = hasVerdict ? undefined : this.unreachable(result);
    if (result.exitCode === -1 || outage instanceof CredentialsError || /No space left/.test(said))
      throw this.unreachable(result);
    return LOST_SWAP.test(said) ? false : { outage, reasons: reasonsIn(result) };
  }

  private async bringJournal(epic: string): Promise<void> {
    const branch = journalBranch(epic);
    const refspec = `+refs/heads/${branch}*:${this.clone.tracking}${branch}*`;
    await this.oneJournalFetch(() => this.reach([...FETCH_JOURNAL, "origin", refspec], TRANSFER_SILENCE_MS));
  }

  private async emptied({ branch, from, to }: Move): Promise<Move | undefined> {
    if (to === null || to === from || branch.startsWith(JOURNALS)) return undefined;
    // A new branch starts from where its commits leave those that the remote has.
    const boundary = ["rev-list", "--boundary", "--first-parent", to, "--not", "--remotes"];
    const parent = from ?? /^-(\w+)$/m.exec(await this.clone.git.run(boundary))?.[1];
    if (!parent) return undefined;
    const message = "Test whether this branch takes a push [skip ci]";
    const empty = await commitTree(this.clone, `${parent}^{tree}`, [parent], message);
    // A rule against merge commits is not about their content, so a merge is tried with a merge.
    const isMerge = (await this.clone.git.run(["rev-parse", `${to}^@`])).includes("\n");
    return {
      branch,
      from,
      to: isMerge ? await commitTree(this.clone, `${parent}^{tree}`, [parent, empty], message) : empty,
    };
  }

  private async reach(args: string[], silenceMs: number): Promise<string> {
    const result = await this.attempt(args, silenceMs);
    if (result.exitCode !== 0) throw this.unreachable(result);
    return result.stdout.toString();
  }

  /** Tries again after a lock, or after another process has fetched into the same clone. */
  private async attempt(args: string[], silenceMs: number): Promise<GitResult> {
    for (let tries = 1; ; tries++) {
      const result = withoutProgress(await this.clone.online.attempt(args, { silenceMs }));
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

function withoutProgress(result: GitResult): GitResult {
  const lines = result.stderr.split(/[\r\n]+/).filter((line) => !PROGRESS.test(line));
  return { ...result, stderr: lines.join("\n") };
}
