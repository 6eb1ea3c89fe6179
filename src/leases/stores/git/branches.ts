import { join } from "node:path";
import { type CommitRules, conform, conformSubject } from "../../../commit-message.js";
import { diskFull, isNoSpace, ranOutOfSpace } from "../../../disk.js";
import { type Committer, committerOf, signedRecord } from "../../../git/committer.js";
import type { GitResult } from "../../../git/errors.js";
import { Git } from "../../../git/git.js";
import { removeAbandonedLocks } from "../../../git/locks.js";
import { METERED, type Quota } from "../../../git/quota.js";
import { type GitSettings, withoutPersonalSettings } from "../../../git/settings.js";
import { type Cache, readNote } from "./cache.js";
import { faultOf, GitFault } from "./faults.js";
import { type Location, refOf, shardOfBranch } from "./location.js";
import { MissingObject, ObjectDatabase, type Place } from "./objects/database.js";
import type { GitObject } from "./objects/model.js";

export interface NewCommit {
  shard: number;
  parent: string | undefined;
  /** Start from no files, not from the parent's. */
  fromScratch?: boolean;
  /** Undefined deletes the file. */
  files: Map<string, string | undefined>;
  message: string;
  timeMs: number;
}

export interface Swap {
  shard: number;
  from: string | undefined;
  to: string;
}

/** A push that is `unknown` may have landed, or may yet. */
export type Pushed = { outcome: "landed" } | { outcome: "refused" | "unknown"; result: GitResult };

const SETTINGS: GitSettings = [
  ["core.bare", "true"],
  ["core.fsync", "none"],
  ["core.logAllRefUpdates", "false"],
  ["fetch.writeCommitGraph", "false"],
  ["pack.threads", "1"],
];

/** What a fetch says in each version of the protocol, and what a push says. */
const OTHER_HASH = /mismatched algorithms|does not support this repository's (object format|hash algorithm)/;

/** The git plumbing of a store's branches, at most one process for each call however many shards it covers. */
export class Branches {
  private readonly online: Git;
  private readonly offline: Git;
  private readonly objects: ObjectDatabase;

  constructor(
    readonly location: Location,
    readonly cache: Cache,
    private readonly timeoutMs: number,
    private readonly quota?: Quota,
  ) {
    this.online = new Git(cache.directory, [...location.remote.settings, ...SETTINGS, ...(quota ? METERED : [])]);
    this.offline = new Git(cache.directory, SETTINGS, withoutPersonalSettings(process.env));
    this.objects = new ObjectDatabase(cache, (names) => this.catFile(names));
  }

  /**
   * The tip of each shard; none at all if one that was named is missing. It brings only the tips, unless `whole`,
   * which brings everything after the `known` commits.
   */
  fetch(shards: readonly number[] | "all", known: readonly string[], whole = false): Promise<Map<number, string>> {
    const main = refOf(this.location, 0);
    const refspecs = shards === "all" ? [`+${main}*:refs/got/x*`] : shards.map((shard) => refOf(this.location, shard));
    const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance", "--no-prune"];
    const wasSha256 = this.cache.isSha256();
    return this.cache.withGitDirectory(known, async (gitDirectory) => {
      const args = ["fetch", ...flags, ...(whole ? [] : ["--depth=1"]), "origin", ...refspecs];
      const result = await this.reach(gitDirectory, args, whole ? this.timeoutMs * 20 : this.timeoutMs);
      if (!wasSha256 && this.cache.isSha256()) return this.fetch(shards, [], whole);
      // A shallow fetch whose pattern matches nothing fails without a word.
      const isSilent = shards === "all" && result.exitCode === 1 && result.stderr === "";
      if (isSilent || result.stderr.includes("couldn't find remote ref")) return new Map();
      if (result.exitCode !== 0) throw faultOf(this.location, "fetch", result);
      const fetched = readNote(join(gitDirectory, "FETCH_HEAD")) ?? "";
      return new Map(
        [...fetched.matchAll(/^(\w+)\t.*?\tbranch '(\S+)' of /gm)].flatMap(([, tip = "", name = ""]) => {
          const shard = shardOfBranch(this.location, name);
          return shard === undefined ? [] : [[shard, tip] as const];
        }),
      );
    });
  }

  /** The text of each object that is on the disk, or undefined where there is none. A name is a commit, or `commit:path`. */
  async read(names: readonly string[]): Promise<(string | undefined)[]> {
    return (await this.catFile(names)).map((object) => object?.body.toString());
  }

  /** The text of each file, or undefined where its commit has none. It seldom needs a process. */
  readFiles(places: readonly Place[]): Promise<(string | undefined)[]> {
    return this.objects.read(places).catch((error: unknown) => this.blameCache(error));
  }

  /** Makes the commits in the cache. */
  async write(commits: readonly NewCommit[]): Promise<Swap[]> {
    if (commits.every(({ parent }) => parent === undefined)) await this.learnHash();
    const committer = (await this.location.committer?.()) ?? committerOf([]);
    const drafts = commits.map((commit) => ({
      ...commit,
      committer: `${committer.name} <${committer.email}> ${dateOf(commit.timeMs)}`,
      message: conformed(commit.message, committer),
    }));
    const ids = await this.objects.commit(drafts).catch((error: unknown) => this.blameCache(error));
    const swaps: Swap[] = [];
    for (const [index, commit] of commits.entries()) {
      const id = ids[index] ?? "";
      const signed = committer.signs ? await this.signed(id, commit, committer) : undefined;
      swaps.push({ shard: commit.shard, from: commit.parent, to: signed ?? id });
    }
    return swaps;
  }

  /** Only git can sign, so the commit is made once more. */
  private signed(
    id: string,
    { parent, message, timeMs }: NewCommit,
    committer: Committer,
  ): Promise<string | undefined> {
    const git = new Git(
      this.cache.directory,
      [...committer.settings, ...SETTINGS],
      withoutPersonalSettings(process.env),
    );
    const date = `@${dateOf(timeMs)}`;
    const env = {
      ...this.variablesFor(this.cache.sharedGitDirectory()),
      GIT_AUTHOR_DATE: date,
      GIT_COMMITTER_DATE: date,
    };
    return signedRecord(git, committer, { tree: `${id}^{tree}`, parent, message: conformed(message, committer), env });
  }

  /**
   * Moves all of the branches or none, each only from the commit that it is expected to be on.
   * Two equal commits made in one second are both told that they landed, so one that must win alone needs a nonce.
   */
  push(swaps: readonly Swap[]): Promise<Pushed> {
    const args = [
      ...["push", "--porcelain", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"],
      ...(swaps.length > 1 ? ["--atomic"] : []),
      ...swaps.map(({ shard, from = "" }) => `--force-with-lease=${refOf(this.location, shard)}:${from}`),
      "origin",
      ...swaps.map(({ shard, to }) => `${to}:${refOf(this.location, shard)}`),
    ];
    const known = swaps.flatMap(({ from }) => from ?? []);
    return this.cache.withGitDirectory(known, async (gitDirectory) => {
      const result = await this.reach(gitDirectory, args, this.timeoutMs);
      if (result.exitCode === 0) return { outcome: "landed" };
      removeAbandonedLocks(result.stderr, this.location.remote.url);
      const refusal = /^!\t.*\t(\[(?:remote )?rejected\].*)/m.exec(result.stdout.toString())?.[1];
      if (refusal === undefined) return { outcome: "unknown", result };
      return { outcome: "refused", result: { ...result, stderr: `${refusal}\n${result.stderr}` } };
    });
  }

  /** A command that needs no remote, and writes no ref. */
  async local(args: readonly string[], input?: string, known: readonly string[] = []): Promise<GitResult> {
    const runIn = (gitDirectory: string): Promise<GitResult> =>
      this.offline.attempt(args, { input, env: this.variablesFor(gitDirectory) });
    const { cache } = this;
    const result = await (known.length > 0 ? cache.withGitDirectory(known, runIn) : runIn(cache.sharedGitDirectory()));
    this.checkSpace(args, result);
    if (result.exitCode !== 0) throw faultOf(this.location, "read", result);
    return result;
  }

  private async catFile(names: readonly string[]): Promise<(Omit<GitObject, "id"> | undefined)[]> {
    const { stdout, stderr } = await this.local(["cat-file", "--batch", "--buffer"], `${names.join("\n")}\n`);
    // Git calls a damaged object missing, and tells the difference only here.
    if (/^(error|fatal):/m.test(stderr)) throw new GitFault(this.location, "read", stderr);
    let position = 0;
    return names.map(() => {
      const start = stdout.indexOf("\n", position) + 1;
      const [, type, size] = / (\w+) (\d+)\n$/.exec(stdout.toString("latin1", position, start)) ?? [];
      position = type === undefined ? start : start + Number(size) + 1;
      return type === undefined ? undefined : { type, body: stdout.subarray(start, position - 1) };
    });
  }

  private blameCache(error: unknown): never {
    if (error instanceof MissingObject) throw new GitFault(this.location, "read", "its cache is incomplete");
    if (isNoSpace(error)) throw diskFull(this.cache.directory, "unavailable");
    throw error instanceof Error && "syscall" in error ? new GitFault(this.location, "write to", error.message) : error;
  }

  /** A fetch of a branch that is not there does not show which hash the remote uses. A push that sends nothing does. */
  private async learnHash(): Promise<void> {
    if (this.cache.isSha256()) return;
    const args = ["push", "--dry-run", "--no-verify", "--no-signed", "origin", `:${refOf(this.location, 0)}`];
    const result = await this.cache.withGitDirectory([], (directory) => this.reach(directory, args, this.timeoutMs));
    // Any other fault is for the real push to report.
    if (result.exitCode === -1) throw faultOf(this.location, "push to", result);
  }

  private async reach(gitDirectory: string, args: readonly string[], timeoutMs: number): Promise<GitResult> {
    const result = await this.online.attempt(args, {
      timeoutMs,
      silenceMs: timeoutMs,
      quota: this.quota,
      env: this.variablesFor(gitDirectory),
    });
    if (OTHER_HASH.test(result.stderr)) this.cache.switchToSha256();
    if (args[0] !== "push") this.checkSpace(args, result);
    return result;
  }

  /** A full disk here is no fault of the remote's, and a new cache does not help. */
  private checkSpace([command]: readonly string[], { exitCode, stderr }: GitResult): void {
    const { directory } = this.cache;
    if (exitCode > 0 && ranOutOfSpace(directory, command, stderr)) throw diskFull(directory, "unavailable");
  }

  private variablesFor(gitDirectory: string): Record<string, string> {
    return { GIT_DIR: gitDirectory, GIT_OBJECT_DIRECTORY: this.cache.objects };
  }
}

function dateOf(timeMs: number): string {
  return `${Math.ceil(timeMs / 1000)} +0000`;
}

/** Readers find a store's record in the first paragraph of the body and its order in the last, so a sign-off goes between. */
export function conformed(message: string, rules: CommitRules): string {
  const [first = "", ...body] = message.trimEnd().split("\n\n");
  // Readers of the legacy format tell a claim from a release by the subject.
  const subject = /^(claim|release|reap):/.test(first) ? first : conformSubject(first, rules);
  const order = /^Order: \d+$/.test(body.at(-1) ?? "") ? body.splice(-1) : [];
  const signedOff = conform([subject, ...body].join("\n\n"), { ...rules, style: "plain" });
  return `${[signedOff, ...order].join("\n\n")}\n`;
}
