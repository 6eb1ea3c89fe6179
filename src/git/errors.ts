import { DroverError } from "../errors.js";

export interface GitResult {
  /** -1 if git was stopped at its time limit, or at its quota. */
  exitCode: number;
  overQuota?: true;
  stdout: Buffer;
  stderr: string;
}

export class GitError extends DroverError {
  constructor(
    args: readonly string[],
    readonly result: GitResult,
  ) {
    super("failure", `git ${args[0]} failed: ${result.stderr.trim()}`, "Fix what git reports, then run it again.");
  }
}
