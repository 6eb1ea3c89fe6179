import type { DriveFlags } from "../epic/model/events.js";
import { journalBranch } from "../epic/model/names.js";
import { driveLine } from "../epic/views/drive-command.js";
import { DroverError } from "../errors.js";

/** Another run has taken over the epic or the ticket that this run meant to write about. */
export class FencedError extends DroverError {
  constructor(why: string) {
    super("denied", why, "Nothing was written. `drover status` shows who has it now.");
  }
}

/** The remote will never take these commits, so sending them again does not help. */
export class RefusedContentError extends DroverError {
  constructor(why: string) {
    const hint = "Leave out what it names, such as a file that is too large or a secret.";
    super("failure", `The remote refused what the commits hold:\n${why}`, hint);
  }
}

/** Someone moved a branch that an append meant to move. */
export class BranchMovedError extends Error {
  constructor(
    readonly branch: string,
    readonly tip: string | null,
  ) {
    super(`${branch} moved on the remote.`);
  }
}

export class RewrittenError extends DroverError {
  constructor(
    readonly epic: string,
    flags: DriveFlags = {},
  ) {
    super("failure", `${journalBranch(epic)} was rewritten or deleted on the remote.`, rewrittenHint(epic, flags));
  }
}

export function rewrittenHint(epic: string, flags: DriveFlags): string {
  return `Restore the branch, or accept what is there: ${driveLine(flags, epic, "--take-over")}`;
}

/** One epic's journal holds an entry that this Drover cannot read. */
export class UnreadableJournalError extends DroverError {
  constructor(why: string, hint: string, options?: ErrorOptions) {
    super("failure", why, hint, options);
  }
}

/** The epic was signed off in another project of the same repository. */
export class OtherProjectError extends DroverError {
  constructor(epic: string, folder: string | undefined) {
    super(
      "usage",
      `The id ${epic} is used by the project ${folder ? `in ${folder}` : "at the top of the repository"}.`,
      "To work on that epic, run this there. For an epic of this project, choose another id: branch names are shared.",
    );
  }
}
