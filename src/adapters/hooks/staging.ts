import { cpSync, existsSync, lstatSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Staged } from "../../driver/ports.js";
import { replaceFile } from "../../files.js";
import { configText } from "../../git/settings.js";
import { HOOKS_GIT } from "../../workers/contract.js";
import { removeTree } from "../host/remove-tree.js";
import { copyIndex, type WorktreeGit } from "../worktree/worktree-git.js";

const BORROWED = ["packed-refs", "shallow", "refs/remotes", "refs/tags", "info/exclude"];
const MAX_MESSAGE_BYTES = 2 ** 18;
/** A link that leads nowhere is left out. */
const WHOLE = { recursive: true, dereference: true, filter: existsSync };

/**
 * A throwaway repository in which a worktree's files are staged and not yet committed. Hooks such as lint-staged write
 * objects and stashes, which a sandbox does not allow in Drover's clone. Drover's git never takes it for its own.
 */
export class Staging {
  readonly directory: string;
  readonly messageFile: string;
  private readonly index: string;

  constructor(private readonly git: WorktreeGit) {
    this.directory = join(git.folder, HOOKS_GIT);
    this.messageFile = join(this.directory, "COMMIT_EDITMSG");
    this.index = join(this.directory, "index");
  }

  /** The worktree's `.git` leads here until `close`, or its next reset. */
  async open({ base, branch, message }: Staged): Promise<void> {
    const { git, directory } = this;
    await removeTree(directory);
    const files = {
      HEAD: `ref: refs/heads/${branch}\n`,
      [`refs/heads/${branch}`]: `${base}\n`,
      "objects/info/alternates": `${join(git.clone.git.directory, "objects")}\n`,
      COMMIT_EDITMSG: `${message}\n`,
      config: configText([
        ["core.repositoryFormatVersion", "1"],
        ["extensions.objectFormat", base.length === 40 ? "sha1" : "sha256"],
        ["include.path", join(git.common, "config")],
        ["core.bare", "false"],
        ["core.hooksPath", join(directory, "hooks")],
      ]),
    };
    for (const [name, text] of Object.entries(files)) replaceFile(join(directory, name), text);
    for (const name of BORROWED.filter((one) => existsSync(join(git.common, one))))
      cpSync(join(git.common, name), join(directory, name), WHOLE);
    copyIndex(git.index, this.index);
    this.pointAt(directory);
  }

  /** Copies one of the person's own hooks here, with the files beside it. It gives the copy's path. */
  adopt(file: string, folder: string): string {
    cpSync(dirname(file), join(this.directory, folder), WHOLE);
    return join(this.directory, folder, basename(file));
  }

  /** Removes the new files that no hook staged, such as a linter's cache. It gives the message as the hooks left it. */
  async close(): Promise<string | undefined> {
    this.pointAt(this.git.directory);
    if (isPlainFile(this.index)) await this.git.withCopyOf(this.index, (git) => git.attempt(["clean", "-fdq"]));
    const message = isPlainFile(this.messageFile, MAX_MESSAGE_BYTES) ? readFileSync(this.messageFile, "utf8") : "";
    await removeTree(this.directory);
    return message.trim() || undefined;
  }

  private pointAt(directory: string): void {
    writeFileSync(join(this.git.tree, ".git"), `gitdir: ${directory}\n`);
  }
}

/** A hook can put anything at the path, so a link is not followed and a pipe is not opened. */
function isPlainFile(path: string, mostBytes = Number.POSITIVE_INFINITY): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return !!stats?.isFile() && stats.size <= mostBytes;
}
