export interface PullRequestLink {
  number: number;
  url: string;
}

export interface Feedback {
  /** Stable, and new whenever there is something new to address. */
  id: string;
  author: string;
  /** Whether the author has write access. Text from anyone else is never given to an agent. */
  trusted: boolean;
  text: string;
}

export interface PullRequest extends PullRequestLink {
  state: "open" | "closed" | "merged";
  headSha: string;
  /** Standing requests for changes, and the comments of unresolved threads. */
  feedback: Feedback[];
  /** Each reviewer's latest word, if it is an approval. One whose commit cannot be told is left out. */
  approvals: { author: string; trusted: boolean; sha: string }[];
}

export interface Check {
  name: string;
  state: "pending" | "passed" | "failed";
  /** For a failed check: the end of its output. */
  output: string;
}

export interface ForkPullRequest extends PullRequestLink {
  title: string;
  owner: string;
  branch: string;
  headSha: string;
  /** The ref of the upstream repository that holds the head. */
  ref: string;
}

/** The fields of `gh pr list --json number,title,state,isCrossRepository,mergedAt`. */
interface ListedPullRequest {
  number: number;
  title: string;
  state: "OPEN" | "CLOSED" | "MERGED";
  isCrossRepository: boolean;
  mergedAt: string | null;
}

export interface ChangedFiles {
  /** A renamed file is here under both its names. */
  paths: string[];
  /** False if the forge cut the list short, or the head moved while it was read. */
  complete: boolean;
  /** The head that the list describes. */
  headSha: string;
}

/** A hosted forge. With plain git there is none: Drover pushes every merge itself in either case. */
export interface Forge {
  /** Opens the pull request, or finds the open one and updates Drover's part of its body. `head` may be `owner:branch`. */
  openPullRequest(request: { head: string; base: string; title: string; body: string }): Promise<PullRequestLink>;
  pullRequest(number: number): Promise<PullRequest>;
  /** Many at the cost of one, in the order given. */
  pullRequests(numbers: number[]): Promise<PullRequest[]>;
  /** Check runs and commit statuses together. */
  checks(sha: string): Promise<Check[]>;
  /** The checks that a merge into the branch requires, and that are not among `present`. Not every forge names any. */
  missingChecks?(branch: string, present: string[]): Promise<string[]>;
  /** Asks for the failed checks to run again. False if none can be. */
  rerunChecks(sha: string): Promise<boolean>;
  /** Safe to repeat: the reason is posted once. */
  closePullRequest(number: number, reason: string): Promise<void>;
  /** The open pull requests from forks into `base`. */
  forkPullRequests(base: string): Promise<ForkPullRequest[]>;
  /** Every pull request that the repository ever had. */
  allPullRequests(): Promise<ListedPullRequest[]>;
  changedFiles(number: number): Promise<ChangedFiles>;
}

/** A kind of push that Drover makes. */
export interface PlannedPush {
  branch: string;
  signed: boolean;
  merges: boolean;
  forced: boolean;
}

export interface Obstacle {
  branch: string;
  /** As the forge names it. */
  rule: string;
  /** False if it depends on what the push holds. */
  isCertain: boolean;
}

export interface Protection {
  isBaseProtected: boolean;
  /** Undefined if the forge does not show its rules to this token. */
  obstacles: Obstacle[] | undefined;
  /** A sentence on the kinds of rule that were not read. */
  unread?: string;
  /** Another setting of the repository that is worth changing. */
  advice?: { detail: string; fix: string };
}

/** What an adapter supplies: the driver's port, and what `doctor` asks. */
export interface HostedForge extends Forge {
  protection(base: string, pushes: PlannedPush[]): Promise<Protection>;
}
