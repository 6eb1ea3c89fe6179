import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { HookName } from "../../driver/ports.js";
import { textOf } from "../../files.js";
import type { Checkout } from "../../git/checkout.js";

export interface Hook {
  /**
   * A `program` is an executable file, as git runs one. A script of `husky` needs no mode and no first line. The other
   * two are managers, and their `file` is that of their settings.
   */
  kind: "program" | "husky" | "lefthook" | "pre-commit";
  file: string;
}

interface Places {
  checkout: Checkout;
  /** The project's folder, from the top. */
  folder: string | undefined;
  /** The top of the files that the hooks are to judge. */
  tree: string;
  /** The folder in which `setup` may have installed hooks. */
  installed?: string;
}

const LEFTHOOK_FILES = ["lefthook", ".lefthook", ".config/lefthook"].flatMap((stem) =>
  ["yml", "yaml", "toml", "json", "jsonc"].map((ending) => `${stem}.${ending}`),
);

/** The hook that git would run, and then each checked-in manager that it does not already call. */
export function findHooks(name: HookName, places: Places): Hook[] {
  const { tree, folder = "", installed } = places;
  const inTree = (file: string): string[] => [join(tree, file), join(tree, folder, file)];
  const folders = [...(installed ? [installed] : []), checkoutFolder(places)];
  const program = folders
    .filter((path) => !isHusky(path))
    .map((path) => join(path, name))
    .find(isExecutable);
  const calls = (manager: RegExp): boolean => manager.test(program ? textOf(program) : "");
  const husky = [...folders.filter(isHusky).map(scriptsOf), ...inTree(".husky")]
    .map((path) => join(path, name))
    .find(isFile);
  const lefthook = LEFTHOOK_FILES.map((file) => join(tree, file)).find(isFile);
  const preCommit = inTree(".pre-commit-config.yaml").find(isFile);

  const hooks: Hook[] = [];
  if (program) hooks.push({ kind: "program", file: program });
  if (husky) hooks.push({ kind: "husky", file: husky });
  if (lefthook && new RegExp(`${name}|extends|remotes`).test(textOf(lefthook)) && !calls(/lefthook/))
    hooks.push({ kind: "lefthook", file: lefthook });
  if (preCommit && !calls(/pre_commit|pre-commit run|\bprek\b/)) hooks.push({ kind: "pre-commit", file: preCommit });
  return hooks;
}

/** A folder of hooks inside the checkout is looked for in `tree` first, since that has the version of this commit. */
function checkoutFolder({ checkout, tree }: Places): string {
  // Drover's own git, which listed the settings, adds /dev/null after the person's.
  const named = checkout.config.findLast(([key, value]) => key === "core.hookspath" && value !== "/dev/null")?.[1];
  if (!named) return join(checkout.gitDirectory, "hooks");
  const path = resolve(checkout.root, named.replace(/^~(?=\/|$)/, homedir()));
  const inner = relative(checkout.root, path);
  if (/^(\.\.|\.git)(\/|$)/.test(inner)) return path;
  return existsSync(scriptsOf(join(tree, inner))) ? join(tree, inner) : path;
}

function isHusky(folder: string): boolean {
  return ["_", ".husky"].includes(basename(folder));
}

/** Husky points git at a folder named `_`, whose files only call the scripts above it. */
function scriptsOf(folder: string): string {
  return basename(folder) === "_" ? dirname(folder) : folder;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function isExecutable(path: string): boolean {
  return isFile(path) && (statSync(path).mode & 0o111) !== 0;
}
