import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../files.js";
import { type Checkout, type Remote, settingOf } from "../../git/checkout.js";
import { Git } from "../../git/git.js";
import { configText, withoutPersonalSettings, worktreeSettings } from "../../git/settings.js";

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
}

const CONFIG = "[include]\n\tpath = personal\n";

export async function openClone(home: string, checkout: Checkout, remote: Remote): Promise<Clone> {
  const directory = join(home, "clone.git");
  const format = settingOf(checkout, "extensions.objectformat") ?? "sha1";
  if (!existsSync(directory)) await create(home, directory, format);
  const config = readFileSync(join(directory, "config"), "utf8");
  const settings = worktreeSettings(checkout.config, config);
  // In a file too, so that they hold for an agent's own git.
  const personal = configText(settings);
  const path = join(directory, "personal");
  if (!existsSync(path) || readFileSync(path, "utf8") !== personal) replaceFile(path, personal);

  const tracking = ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"] as const;
  const bare = ["safe.bareRepository", "all"] as const;
  const git = new Git(directory, [bare, ...settings], withoutPersonalSettings(process.env));
  // An earlier Drover let init.defaultRefFormat choose, and a worktree can share only refs that are files.
  if (/refstorage = reftable/i.test(config)) await git.run(["refs", "migrate", "--ref-format=files"]);
  return {
    git,
    online: new Git(directory, [bare, ...remote.settings, tracking]),
    abroad: new Git(directory, [bare]),
    url: remote.url,
    emptyTree: createHash(format).update("tree 0\0").digest("hex"),
    signs: /^(true|yes|on|1)$/i.test(settingOf(checkout, "commit.gpgsign") ?? ""),
  };
}

/** It appears whole or not at all, however many processes race or die. */
async function create(home: string, directory: string, format: string): Promise<void> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${directory}-`);
  const git = new Git(draft, [["safe.bareRepository", "all"]], withoutPersonalSettings(process.env));
  await git.run(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`], {
    env: { GIT_DEFAULT_REF_FORMAT: "files" },
  });
  await git.run(["mktree"], { input: "" });
  mkdirSync(join(draft, "info"));
  writeFileSync(join(draft, "config"), CONFIG, { flag: "a" });
  try {
    renameSync(draft, directory);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(directory)) throw error;
  }
}
