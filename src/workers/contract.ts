/** Beside a worktree: the throwaway repository that a hook works in, and the only one that a sandbox lets it write to. */
export const HOOKS_GIT = "hooks-git";

/** Names one process for good: an id alone is reused. */
export interface ProcessIdentity {
  pid: number;
  startTime: string;
  bootId: string;
}

/** A worker leads its own process group, and its descendants inherit `mark` in their environment. */
export interface WorkerProcess extends ProcessIdentity {
  mark: string;
}

/** How one worker (an agent, or a command such as `setup` or `verify`) is confined and watched. */
export interface Supervision {
  worktree: string;
  /** The folder of the worktree that it starts in, if not the top. It is made if missing. */
  folder?: string | undefined;
  /** What it is told of its place, such as its lane. `undefined` removes a variable. */
  variables?: Record<string, string | undefined>;
  /** A folder outside the worktree, made if missing, for `output.log` and the result. */
  directory: string;
  /** Called before the worker can do anything, so that a successor can always find it. */
  enlist(worker: WorkerProcess): void;
  signal: AbortSignal;
  /** For agents: how long with no output and no file change. */
  stallAfterMs: number;
  timeoutMs: number;
  /** What a message calls that limit, if it is not `stepTimeout`. */
  timeoutName?: string;
  /** Values that the worker can read, and that are masked in all that it says. */
  secrets?: readonly string[];
  sandbox?: readonly string[] | "bubblewrap";
  /** Code from a fork: it gets a bare environment and, under the preset, no network unless `network` is set. */
  untrusted?: { network: boolean };
}

export type ShellOutcome =
  | { kind: "passed" }
  /** `output` is the end of what it printed, with the cause (exit code or time limit) on its last line. */
  | { kind: "failed"; output: string }
  | { kind: "environment"; error: string }
  | { kind: "stopped" };
