import { appendFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replaceFile, textOf } from "../../files.js";
import { withoutCredentials } from "../../git/git.js";
import { configText } from "../../git/settings.js";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import { formatConfig } from "../clone/large-files.js";
import type { Source } from "../clone/source.js";
import type { Submodule } from "../clone/submodule-mirrors.js";
import { gitDirectoryOf, SubmoduleGit } from "./submodule-git.js";
import { foldersOf, onDisk, raw, statsOf } from "./tree-paths.js";

/** A repository that is checked out: the worktree, or one of its submodules. */
interface Parent {
  source: Source;
  sha: string;
  tree: string;
  directory: string;
  config: string;
}

/**
 * Checks submodules out of the clone's mirrors, so a worktree needs no credentials for them. What `setup` did inside one
 * stays. What a worker did there since `sinceMs` is undone.
 */
export class SubmoduleCheckout {
  constructor(
    private readonly clone: Clone,
    private readonly contents: Contents,
    private readonly sinceMs: number | undefined,
  ) {}

  async within(parent: Parent): Promise<void> {
    const { mirrors } = this.contents;
    for (const submodule of await mirrors.submodulesAt(parent.source, parent.sha)) {
      const { source, path, id } = submodule;
      const isFolder = [...foldersOf(raw(path)), raw(path)].every((name) => statsOf(parent.tree, name)?.isDirectory());
      if (!source || !isFolder) continue;
      const presence = await mirrors.fetch(source, id);
      if (presence === "fetched") await this.checkOut(parent, submodule, source);
      if (presence === "missing")
        this.contents.note(`The submodule ${path} is not checked out: its remote lacks ${id}.`);
    }
  }

  private async checkOut(parent: Parent, { name, path, id }: Submodule, source: Source): Promise<void> {
    const tree = join(parent.tree, path);
    const directory = join(parent.directory, "modules", name);
    const url = withoutCredentials(source.remote.url);
    const section = configText([[`submodule.${name}.url`, url]]);
    if (!textOf(parent.config).includes(section)) appendFileSync(parent.config, section);

    const isInPlace =
      gitDirectoryOf(parent.tree, raw(path)) === directory && textOf(join(directory, "HEAD")) === `${id}\n`;
    await this.layOut(source, tree, directory, id);
    const git = new SubmoduleGit(this.clone, tree, directory);
    const edits = this.sinceMs === undefined ? [] : await git.edits(this.sinceMs);
    for (const edit of edits) {
      const isBehindLink = foldersOf(edit).some((folder) => statsOf(tree, folder)?.isSymbolicLink());
      if (!isBehindLink) rmSync(onDisk(tree, edit), { recursive: true, force: true });
    }
    if (!isInPlace || edits.length > 0) await git.checkOut(id, await this.contents.largeFiles.download(source, id));
    // Last, so that a checkout which is cut short is done again.
    replaceFile(join(directory, "HEAD"), `${id}\n`);
    await this.within({ source, sha: id, tree, directory, config: join(directory, "config") });
  }

  /** A git directory that borrows the mirror's objects, and has its branches and tags. */
  private async layOut({ git, remote }: Source, tree: string, directory: string, id: string): Promise<void> {
    mkdirSync(directory, { recursive: true });
    const leftovers = readdirSync(directory).filter((name) => !["HEAD", "index", "objects", "modules"].includes(name));
    for (const path of [join(tree, ".git"), ...leftovers.map((name) => join(directory, name))])
      rmSync(path, { recursive: true, force: true });
    mkdirSync(join(directory, "refs", "heads"), { recursive: true });
    const refs = await git.run(["for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes", "refs/tags"]);
    const settings = configText([
      ["core.worktree", tree],
      ["include.path", join(this.clone.git.directory, "personal")],
      ["remote.origin.url", withoutCredentials(remote.url)],
      ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
    ]);
    const head = textOf(join(directory, "HEAD"));
    const files = {
      // Its branches are gone, so HEAD may name none.
      HEAD: /^[\da-f]+\n$/.test(head) ? head : "ref: refs/heads/unborn\n",
      config: formatConfig(id) + settings,
      "packed-refs": refs && `${refs}\n`,
      "objects/info/alternates": `${join(git.directory, "objects")}\n`,
    };
    for (const [name, text] of Object.entries(files)) replaceFile(join(directory, name), text);
    replaceFile(join(tree, ".git"), `gitdir: ${directory}\n`);
  }
}
