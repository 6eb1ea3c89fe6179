import { JOURNALS } from "../../epic/model/names.js";
import type { Checkout, RemoteAddress } from "../../git/checkout.js";
import { hasGitLfs } from "../../git/lfs.js";
import type { Move } from "../../journal/port.js";
import type { Clone } from "./clone.js";
import { gitFilesAt, usesLfs } from "./git-files.js";
import { LargeFiles } from "./large-files.js";
import type { Source } from "./source.js";
import { SubmoduleMirrors } from "./submodule-mirrors.js";

/** What the project's commits name and do not hold: LFS objects, and the commits of submodules. */
export class Contents {
  readonly project: Source;
  readonly largeFiles: LargeFiles;
  readonly mirrors: SubmoduleMirrors;
  private readonly noted = new Set<string>();

  constructor(
    clone: Clone,
    checkout: Checkout,
    project: Omit<Source, "git">,
    private readonly report: (text: string) => void,
  ) {
    this.project = { git: clone.git, ...project };
    this.largeFiles = new LargeFiles(clone, checkout, (text) => this.note(text));
    this.mirrors = new SubmoduleMirrors(clone, checkout, (text) => this.note(text));
  }

  /** Call it before the moves are pushed, so that no branch of the remote ever names an LFS object that it lacks. */
  async sendAhead(remote: RemoteAddress, moves: Move[]): Promise<void> {
    const tips = moves.flatMap(({ branch, from, to }) => (to && to !== from && !branch.startsWith(JOURNALS) ? to : []));
    if (tips.length === 0 || !(await this.mayNameLfs(remote, tips))) return;
    // The team's remote lacks what only the work remote has.
    const known = remote === this.project.work ? "--remotes" : "--remotes=origin";
    await this.largeFiles.upload(this.project, remote, [...tips, "--not", known]);
  }

  /** The offered branch may be pushed by a machine that has checked none of its work out. */
  private async mayNameLfs(remote: RemoteAddress, tips: string[]): Promise<boolean> {
    const { git, work } = this.project;
    if (this.largeFiles.isInUse()) return true;
    if (!work || remote === work || !hasGitLfs()) return false;
    return (await Promise.all(tips.map((sha) => gitFilesAt(git, sha)))).some(usesLfs);
  }

  /** Each checkout meets the same trouble, and a person needs to hear of it once. */
  note(text: string): void {
    if (!this.noted.has(text)) this.report(text);
    this.noted.add(text);
  }
}
