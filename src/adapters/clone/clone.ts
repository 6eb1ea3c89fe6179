import { createHash } from "node:crypto";
import { join } from "node:path";
import { Reserve } from "../../disk.js";
import { replaceFile, textOf } from "../../files.js";
import { type Checkout, type RemoteAddress, settingOf } from "../../git/checkout.js";
import { type Committer, committerOf } from "../../git/committer.js";
import type { Git } from "../../git/git.js";
import { workersFilter } from "../../git/lfs.js";
import { configText, withoutPersonalSettings, worktreeSettings } from "../../git/settings.js";
import { CloneGit, PinnedGit } from "./clone-git.js";
import { ensureLayout } from "./clone-layout.js";
import { restoreSavedBranches } from "./damaged-refs.js";

/** Drover's own bare clone. It stores no remote, so no worktree of it has anywhere to push. */
export interface Clone {
  /** For work on the clone alone. Of the user's settings, it has only those that hold in a worktree. */
  git: Git;
  /** With the remote `origin` and the user's means to reach it. */
  online: Git;
  /** For a stranger's remote: with the user's global settings, such as a proxy, and none of the checkout's. */
  abroad: Git;
  url: string;
  emptyTree: string;
  /** The user signs their commits, so what lands on the epic branch is signed. */
  signs: boolean;
  committer: Committer;
  /** Looks for damage, and mends it. `git` and `online` do so by themselves when a command meets some. */
  mend(): Promise<void>;
}

export async function openClone(
  home: string,
  checkout: Checkout,
  remote: RemoteAddress,
  note: (text: string) => void,
  committer: Committer = committerOf(checkout.config),
): Promise<Clone> {
  const directory = join(home, "clone.git");
  const format = settingOf(checkout, "extensions.objectformat") ?? "sha1";
  await ensureLayout(directory, format);
  restoreSavedBranches(directory);
  const config = textOf(join(directory, "config"));
  const settings = worktreeSettings(checkout.config, config);
  // In a file too, so that they hold for an agent's own git.
  const writeSettings = (): void => {
    const personal = configText([...settings, ...workersFilter(directory)]);
    if (textOf(join(directory, "personal")) !== personal) replaceFile(join(directory, "personal"), personal);
  };
  writeSettings();

  const tracking = ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"] as const;
  const bare = ["safe.bareRepository", "all"] as const;
  const local = [directory, [bare, ...settings], withoutPersonalSettings(process.env)] as const;
  const online = [directory, [bare, ...remote.settings, tracking]] as const;
  let mending: Promise<void> | undefined;
  async function mendOnce(): Promise<void> {
    await ensureLayout(directory, format);
    writeSettings();
    const { mendClone } = await import("./mend-clone.js");
    await mendClone({ git: new PinnedGit(...local), online: new PinnedGit(...online), url: remote.url, format, note });
  }
  function mend(): Promise<void> {
    mending ??= mendOnce().finally(() => {
      mending = undefined;
    });
    return mending;
  }

  const care = { reserve: new Reserve(home), mend };
  const git = new CloneGit(care, ...local);
  // An earlier Drover let init.defaultRefFormat choose, and a worktree can share only refs that are files.
  if (/refstorage = reftable/i.test(config)) await git.run(["refs", "migrate", "--ref-format=files"]);
  return {
    git,
    online: new CloneGit(care, ...online),
    abroad: new PinnedGit(directory, [bare]),
    url: remote.url,
    emptyTree: createHash(format).update("tree 0\0").digest("hex"),
    signs: committer.signs,
    committer,
    mend,
  };
}
