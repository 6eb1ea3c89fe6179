import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DroverError } from "../errors.js";
import {
  type Checkout,
  ownRepository,
  type RemoteAddress,
  remoteAt,
  remoteNames,
  remoteOf,
  settingOf,
} from "./checkout.js";
import { Git, withoutCredentials } from "./git.js";
import { transportSettings, withoutPersonalSettings } from "./settings.js";

/** The value of `workRemote` that means a bare repository inside the checkout's git directory. */
export const LOCAL = "local";

export function localWorkDirectory({ gitDirectory }: Checkout): string {
  return join(gitDirectory, "drover", "work.git");
}

/** What a value of `workRemote` stands for: `local`, one of the checkout's remotes, or a URL or path. */
export function workRemoteAt(checkout: Checkout, value: string): RemoteAddress {
  if (value === LOCAL) {
    const rules = ["denyNonFastForwards=false", "denyDeletes=false", "denyCurrentBranch=ignore", "shallowUpdate=true"];
    return ownRepository(checkout, localWorkDirectory(checkout), rules);
  }
  const names = remoteNames(checkout);
  if (names.includes(value)) return remoteOf(checkout, value);
  const isUrl = /^[^/]*:/.test(value);
  const path = resolve(checkout.root, value);
  if (value.startsWith("-") || !(isUrl || existsSync(path))) {
    throw new DroverError(
      "usage",
      `workRemote is "${withoutCredentials(value)}", which is not a remote of ${checkout.root}, a URL or a folder.`,
      `Add it with \`git remote add\`, or set workRemote in drover.yaml to a URL or one of: ${[LOCAL, ...names].join(", ")}.`,
    );
  }
  return remoteAt(isUrl ? value : path, transportSettings(checkout.config));
}

/** The remote for Drover's own branches. Undefined if that is the team's remote after all. */
export function workRemoteOf(
  checkout: Checkout,
  team: RemoteAddress,
  value: string | undefined,
): RemoteAddress | undefined {
  const work = value === undefined ? undefined : workRemoteAt(checkout, value);
  return work && !isSameRemote(work, team) ? work : undefined;
}

/** As `workRemoteOf`, and makes the repository that `local` means if it is not there yet. */
export async function openWorkRemote(
  checkout: Checkout,
  team: RemoteAddress,
  value: string | undefined,
): Promise<RemoteAddress | undefined> {
  const work = workRemoteOf(checkout, team, value);
  if (value === LOCAL && !existsSync(localWorkDirectory(checkout))) await makeLocal(checkout);
  return work;
}

/** It appears whole or not at all, however many processes race or die. */
async function makeLocal(checkout: Checkout): Promise<void> {
  const directory = localWorkDirectory(checkout);
  mkdirSync(dirname(directory), { recursive: true });
  const draft = mkdtempSync(`${directory}-`);
  try {
    const git = new Git(draft, [["safe.bareRepository", "all"]], withoutPersonalSettings(process.env));
    const format = settingOf(checkout, "extensions.objectformat") ?? "sha1";
    await git.run(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
    renameSync(draft, directory);
  } catch (error) {
    if (!existsSync(directory)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

export function isSameRemote(a: RemoteAddress, b: RemoteAddress): boolean {
  const bare = ({ url }: RemoteAddress): string => withoutCredentials(url).replace(/\/?(\.git)?\/*$/, "");
  return bare(a) === bare(b);
}
