import { resolve } from "node:path";
import { DroverError } from "../errors.js";
import { Git } from "./git.js";
import { type GitSettings, programsOff, transportSettings } from "./settings.js";

/** The user's repository. Drover only reads it. */
export interface Checkout {
  root: string;
  gitDirectory: string;
  /** Every git setting in force there, keys in git's own lower case. */
  config: GitSettings;
}

/** A remote, with what git needs in order to reach it from another clone. */
export interface RemoteAddress {
  url: string;
  /** True if the user's repository has no remote, and so is its own. */
  isCheckout: boolean;
  /** Defines the remote `origin`, with the user's transport settings. It may hold secrets: never write it down. */
  settings: GitSettings;
}

export async function findCheckout(directory: string): Promise<Checkout> {
  const git = new Git(directory);
  const [paths, config] = await Promise.all([
    git.attempt(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]),
    settingsIn(directory),
  ]);
  const [root, gitDirectory] = paths.stdout.toString().split("\n");
  if (paths.exitCode !== 0 || !root || !gitDirectory) {
    throw new DroverError(
      "usage",
      `${directory} is not in a git working tree (${paths.stderr.trim()}).`,
      "Run this inside your repository, or name it with -C DIR.",
    );
  }
  return { root, gitDirectory, config };
}

/** Every git setting in force in the directory, which need not be in a repository. */
export async function settingsIn(directory: string): Promise<GitSettings> {
  const { stdout } = await new Git(directory).attempt(["config", "--list", "--null"]);
  const entries = stdout.toString().split("\0").filter(Boolean);
  return entries.map((entry): [string, string] => {
    const [key = "", ...value] = entry.split("\n");
    return [key, value.length > 0 ? value.join("\n") : "true"];
  });
}

export function settingOf(checkout: Checkout, key: string): string | undefined {
  return checkout.config.findLast(([name]) => name === key)?.[1];
}

export function remoteNames({ config }: Checkout): string[] {
  return [...new Set(config.flatMap(([key]) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []))];
}

export function remoteNameOf(checkout: Checkout, name?: string): string {
  const [only, another] = remoteNames(checkout);
  return name ?? (only && !another ? only : "origin");
}

/** The named remote; with no name, `origin`, else the only remote, else the repository itself. */
export function remoteOf(checkout: Checkout, name?: string): RemoteAddress {
  const names = remoteNames(checkout);
  if (names.length === 0 && (name ?? "origin") === "origin") {
    // A checked-out branch is never moved under the user.
    return { ...ownRepository(checkout, checkout.gitDirectory, ["denyCurrentBranch=refuse"]), isCheckout: true };
  }
  const chosen = remoteNameOf(checkout, name);
  const url = settingOf(checkout, `remote.${chosen}.url`);
  if (url === undefined) {
    throw new DroverError(
      "usage",
      `${checkout.root} has no remote named "${chosen}".`,
      `Set "remote" in drover.yaml to one of: ${names.join(", ") || "(it has none, so remove the key)"}.`,
    );
  }
  const absolute = (address: string): string => (/^[^/]*:/.test(address) ? address : resolve(checkout.root, address));
  const pushUrl = settingOf(checkout, `remote.${chosen}.pushurl`);
  return remoteAt(absolute(url), [
    ...transportSettings(checkout.config),
    ...(pushUrl ? [["remote.origin.pushurl", absolute(pushUrl)] as const] : []),
  ]);
}

export function remoteAt(url: string, transport: GitSettings = []): RemoteAddress {
  return { url, isCheckout: false, settings: [...transport, ["remote.origin.url", url]] };
}

/** A repository of the user's on this disk, with these `receive.*` settings. Hooks and housekeeping stay off there too. */
export function ownRepository(checkout: Checkout, directory: string, rules: string[]): RemoteAddress {
  const off = programsOff(checkout.config.map(([key]) => key));
  const receive = [
    "git -c core.hooksPath=/dev/null -c receive.autogc=false",
    ...rules.map((rule) => `-c receive.${rule}`),
    ...off.map(([key, value]) => `-c '${key.replaceAll("'", "'\\''")}=${value}'`),
  ].join(" ");
  const remote = remoteAt(directory);
  return { ...remote, settings: [...remote.settings, ["remote.origin.receivepack", `${receive} receive-pack`]] };
}
