import { diskFull, type Reserve, ranOutOfSpace } from "../../disk.js";
import { DroverError } from "../../errors.js";
import type { GitResult } from "../../git/errors.js";
import { Git, type GitOptions } from "../../git/git.js";

/** Words that make it worth looking for damage. A false alarm costs time, and changes nothing. */
const SUSPECT = new RegExp(
  [
    "not a git repository|cannot change to|bad config line|bad shallow line|packed-refs|corrupt|is empty",
    "broken (ref|link)|reference broken",
    "too (small|short)|far too short|does not match index|non-monotonic|inflate|unable to (read|stream|unpack|parse)",
    "could not (read|parse) [\\da-f]{40}|missing (blob|tree|commit|object)|unresolved delta|necessary objects",
    "(bad|invalid) (tree |commit )?object|not a (valid object|valid '\\w+' object|tree)|unpack tree|nonexistent object",
    "invalid revision range|unknown revision|not something we can merge|failed to traverse|object directory",
    "unable to create temporary file: No such|index file",
  ].join("|"),
  "i",
);

export function suggestsDamage(stderr: string): boolean {
  return SUSPECT.test(stderr.replace(/^remote:.*$/gm, ""));
}

interface Care {
  reserve: Reserve;
  mend(): Promise<void>;
}

/** Git that works on this bare repository or fails. It never goes looking for one in the folders above. */
export class PinnedGit extends Git {
  override attempt(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    return super.attempt(args, { ...options, env: { GIT_DIR: this.directory, ...options.env } });
  }
}

/** Git in Drover's clone. A command that meets damage or a full disk is run again once that is dealt with. */
export class CloneGit extends PinnedGit {
  constructor(
    private readonly care: Care,
    ...git: ConstructorParameters<typeof Git>
  ) {
    super(...git);
  }

  override async attempt(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    for (let mended = false; ; ) {
      const result = await super.attempt(args, options);
      if (result.exitCode <= 0) return result;
      if (ranOutOfSpace(this.directory, args[0], result.stderr)) {
        if (!this.care.reserve.release()) throw diskFull(this.directory);
      } else if (!mended && !options.mayFail && suggestsDamage(result.stderr)) {
        mended = true;
        await this.care.mend().catch((error: unknown) => {
          // If the remote is out of reach, a command that needs it says so best itself.
          const isOutage = error instanceof DroverError && error.code === "unavailable";
          if (!isOutage || !["fetch", "push", "ls-remote"].includes(args[0] ?? "")) throw error;
        });
      } else return result;
    }
  }
}
