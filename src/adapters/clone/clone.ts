import { createHash } from "node:crypto";
import { join } from "node:path";
import { Reserve } from "../../disk.js";
import { replaceFile, textOf } from "../../files.js";
import { type Checkout, type RemoteAddress, settingOf } from "../../git/checkout.js";
import { type Committer, committerOf } from "../../git/committer.js";
import type { Git } from "../../git/git.js";
import { workersFilter } from "../../git/lfs.js";
import { configText, type GitSettings, withoutPersonalSettings, worktreeSettings } from "../../git/settings.js";
import { CloneGit, PinnedGit } from "./clone-git.js";
import { ensureLayout } from "./clone-layout.js";
import { restoreSavedBranches } from "./damaged-refs.js";

const TEAM_TRACKING = "refs/remotes/origin/";
export const WORK_TRACKING = "refs/remotes/work/";

/** Drover's own bare clone. It stores no remote, so no worktree of it has anywhere to push. */
export interface Clone {
  /** For work on the clone alone. Of the user's settings, it has only those that hold in a worktree. */
  git: Git;
  /** With the remote `origin` and the user's means to reach it. */
  online: Git;
  /** For a stranger's remote: with the user's global settings, such as a proxy, and none of the checkout's. */
  abroad: Git;
  url: string;
  /** Where the branches that `online` fetches are kept. */
  tracking: string;
  /** The same clone, with the work remote as `origin`. It is there if that is another than the team's remote. */
  work?: Clone;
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
  work?: RemoteAddress,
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

  const bare = ["safe.bareRepository", "all"] as const;
  const local = [directory, [bare, ...settings], withoutPersonalSettings(process.env)] as const;
  const reaching = (address: RemoteAddress): [string, GitSettings] => [
    directory,
    [
      bare,
      ...address.settings,
      ["remote.origin.fetch", `+refs/heads/*:${address === work ? WORK_TRACKING : TEAM_TRACKING}*`],
    ],
  ];
  let mending: Promise<void> | undefined;
  async function mendOnce(): Promise<void> {
    await ensureLayout(directory, format);
    writeSettings();
    const { mendClone } = await import("./mend-clone.js");
    const remotes = [remote, ...(work ? [work] : [])].map((address) => ({
      online: new PinnedGit(...reaching(address)),
      url: address.url,
    }));
    await mendClone({ git: new PinnedGit(...local), remotes, format, note });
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
  const clone: Clone = {
    git,
    online: new CloneGit(care, ...reaching(remote)),
    tracking: TEAM_TRACKING,
    abroad: new PinnedGit(directory, [bare]),
    url: remote.url,
    emptyTree: createHash(format).update("tree 0\0").digest("hex"),
    signs: committer.signs,
    committer,
    mend,
  };
  if (!work) return clone;
  return {
    ...clone,
    work: { ...clone, online: new CloneGit(care, ...reaching(work)), url: work.url, tracking: WORK_TRACKING },
  };
}
