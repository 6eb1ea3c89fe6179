import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { DroverError } from "../errors.js";
import { type Checkout, settingOf } from "./checkout.js";
import { GitError } from "./errors.js";
import { Git, type GitOptions } from "./git.js";
import { hasGitLfs, LFS } from "./lfs.js";

/**
 * A path, or a pattern, with the attribute `filter`. A person's git passes such a file through a program, as git-crypt
 * does to encrypt it. Drover runs no filter but LFS, so what it committed there would be in clear text.
 */
export interface Filtered {
  path: string;
  filter: string;
}

const MOST_NAMED = 10;
const NO_FILTER = ["unspecified", "unset", "set"];

/** The filter of each path that has one, by the attributes that this git sees. Paths are bytes, as `latin1`. */
export async function filtersOf(
  git: Pick<Git, "attempt">,
  paths: string[],
  index?: GitOptions["env"],
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const args = ["check-attr", ...(index ? ["--cached"] : []), "--stdin", "-z", "filter"];
  const result = await git.attempt(args, { input: Buffer.from(`${paths.join("\0")}\0`, "latin1"), env: index });
  if (result.exitCode !== 0) throw new GitError(args, result);
  const found = [...result.stdout.toString("latin1").matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)];
  return new Map(found.flatMap(([, path = "", filter = ""]) => (NO_FILTER.includes(filter) ? [] : [[path, filter]])));
}

/** As `filtersOf`, for a message. */
export async function filteredBy(git: Git, paths: string[], index?: GitOptions["env"]): Promise<Filtered[]> {
  return [...(await filtersOf(git, paths, index))].map(([path, filter]) => ({
    path: asText(path),
    filter: asText(filter),
  }));
}

/** By the checkout's own attributes, which include the private ones and those not yet committed. */
export function filteredInCheckout({ root }: Checkout, paths: string[]): Promise<Filtered[]> {
  return filteredBy(new Git(root), paths);
}

export function asBytes(path: string): string {
  return Buffer.from(path).toString("latin1");
}

export function asText(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** Only an outright `required = false` waives a filter: a fresh clone has no setting for even the most vital one. */
export function unwaived(checkout: Checkout, found: Filtered[]): Filtered[] {
  return found.filter(
    ({ filter }) => !/^(false|no|off|0)$/i.test(settingOf(checkout, `filter.${filter}.required`) ?? ""),
  );
}

/** Such as `"vault/key" (filter=git-crypt)`. */
export function listFiltered(found: Filtered[]): string {
  const names = [...new Set(found.map(({ path, filter }) => `${JSON.stringify(path)} (filter=${filter})`))];
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return `${names.slice(0, MOST_NAMED).join(", ")}${more}`;
}

export const WAIVER = "If a filter is only a convenience, waive it: git config filter.NAME.required false";

/** What to tell a person before any agent runs, if the checkout has filters. */
export async function filterWarning(checkout: Checkout): Promise<string | undefined> {
  const found = unwaived(checkout, (await attributeFiles(checkout)).flatMap(patternsIn));
  const unapplied = found.filter(({ filter }) => filter !== LFS || !hasGitLfs());
  if (unapplied.length === 0) return undefined;
  return `${whyUnfiltered(unapplied)}, so an attempt fails if it adds or changes ${listFiltered(unapplied)}. Agents see those files as they are stored.`;
}

/** The start of a sentence. */
export function whyUnfiltered(found: Filtered[]): string {
  const lacksLfs = found.some(({ filter }) => filter === LFS) && !hasGitLfs();
  return lacksLfs
    ? "git-lfs is not installed, and Drover runs no other git filter"
    : "Drover runs no git filter but LFS";
}

/** The journal holds the text of every ticket, and is pushed. */
export async function refuseFilteredTickets(checkout: Checkout, sources: string[]): Promise<void> {
  const inside = sources.filter((source) => !source.startsWith("../")).map(asBytes);
  const found = unwaived(checkout, await filteredInCheckout(checkout, inside));
  if (found.length === 0) return;
  const message = `These tickets are under a git filter, but the journal would push their text as it is: ${listFiltered(found)}.`;
  throw new DroverError("usage", message, `Take them out of the filter. ${WAIVER}`);
}

interface AttributeFile {
  file: string;
  /** The folder that its patterns are relative to. */
  folder: string;
}

async function attributeFiles({ root, gitDirectory }: Checkout): Promise<AttributeFile[]> {
  const git = new Git(root);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "attributes");
  const [tracked, global] = await Promise.all([
    git.run(["ls-files", "-z", "--", "*/.gitattributes"]),
    git.run(["config", "--type=path", `--default=${usual}`, "core.attributesFile"]),
  ]);
  return [
    ...[".gitattributes", join(gitDirectory, "info", "attributes"), global].map((file) => ({ file, folder: "" })),
    ...tracked.split("\0").map((file) => ({ file, folder: file.replace(/\.gitattributes$/, "") })),
  ].map(({ file, folder }) => ({ file: resolve(root, file), folder }));
}

function patternsIn({ file, folder }: AttributeFile): Filtered[] {
  if (!existsSync(file) || !statSync(file).isFile()) return [];
  return readFileSync(file, "utf8")
    .split("\n")
    .flatMap((line) => {
      const [, pattern, filter] = /^("[^"]*"|[^#\s]\S*)\s(?:.*\s)?filter=(\S+)/.exec(line.trim()) ?? [];
      return pattern && filter ? [{ path: `${folder}${pattern.replaceAll('"', "")}`, filter }] : [];
    });
}
