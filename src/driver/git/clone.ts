import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../files.js";
import { type Checkout, type Remote, settingOf } from "../../git/checkout.js";
import { Git } from "../../git/git.js";

/** Drover's own bare clone. It stores no remote, so no worktree of it has anywhere to push. */
export interface Clone {
  /** For work on the clone alone. */
  git: Git;
  /** The same, with the remote `origin` and the user's means to reach it. */
  online: Git;
  url: string;
  emptyTree: string;
  /** The user signs their commits, so what lands on the epic branch is signed. */
  signs: boolean;
}

const PERSONAL = /^(user\.|gpg\.|commit\.gpgsign$|core\.(autocrlf|eol|symlinks|filemode)$)/;
const CONFIG =
  "[include]\n\tpath = personal\n[gc]\n\tauto = 0\n[core]\n\thooksPath = /dev/null\n[i18n]\n\tcommitEncoding = UTF-8\n";

export async function openClone(home: string, checkout: Checkout, remote: Remote): Promise<Clone> {
  const directory = join(home, "clone.git");
  const format = settingOf(checkout, "extensions.objectformat") ?? "sha1";
  if (!existsSync(directory)) await create(home, directory, format);
  // In a file, so that an agent's own commits have the same author and signature.
  const personal = personalSettings(checkout);
  const path = join(directory, "personal");
  if (!existsSync(path) || readFileSync(path, "utf8") !== personal) replaceFile(path, personal);

  const tracking = ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"] as const;
  const bare = ["safe.bareRepository", "all"] as const;
  return {
    git: new Git(directory, [bare]),
    online: new Git(directory, [bare, ...remote.settings, tracking]),
    url: remote.url,
    emptyTree: createHash(format).update("tree 0\0").digest("hex"),
    signs: /^(true|yes|on|1)$/i.test(settingOf(checkout, "commit.gpgsign") ?? ""),
  };
}

/** It appears whole or not at all, however many processes race or die. */
async function create(home: string, directory: string, format: string): Promise<void> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${directory}-`);
  const git = new Git(draft, [["safe.bareRepository", "all"]]);
  await git.run(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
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

function personalSettings({ config }: Checkout): string {
  const settings = [
    ["user.name", "Drover"],
    ["user.email", "drover@localhost"],
    ...config.filter(([key]) => PERSONAL.test(key)),
  ];
  return settings
    .map(([key = "", value]) => {
      const [section, ...rest] = key.split(".");
      const name = rest.pop();
      return `[${section}${rest.length > 0 ? ` ${JSON.stringify(rest.join("."))}` : ""}]\n\t${name} = ${JSON.stringify(value)}\n`;
    })
    .join("");
}
