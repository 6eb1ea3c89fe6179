import { readdirSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { findHooks } from "../adapters/hooks/find-hooks.js";
import type { ProjectFolder } from "../config/project-folder.js";
import type { Habits } from "../config/team-rules.js";
import { textOf } from "../files.js";
import { type Checkout, remoteNames } from "../git/checkout.js";
import { Git } from "../git/git.js";
import { LFS_ATTRIBUTE } from "../git/lfs.js";

const COMMITS_READ = 50;
const COMMITLINT_FILE = /^(\.commitlintrc(\.\w+)?|commitlint\.config\.\w+|package\.json)$/;

/** From the checkout alone: it asks no server. */
export async function readHabits({ checkout, folder, directory }: ProjectFolder): Promise<Habits> {
  const remotes = remoteNames(checkout);
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  const git = new Git(checkout.root);
  const tracking = `refs/remotes/${remote}/`;
  const listing = await git.run(["for-each-ref", "--format=%(refname) %(symref)", tracking, "refs/heads/"]);
  const refs = new Map(listing.split("\n").map((line) => line.split(" ") as [string, string]));
  const usual = [tracking, "refs/heads/"].flatMap((start) => [`${start}main`, `${start}master`]);
  const base = refs.get(`${tracking}HEAD`) || usual.find((ref) => refs.has(ref)) || "HEAD";
  // It fails where there is no commit yet, and then prints nothing.
  const log = await git.attempt([
    "log",
    "-z",
    "--no-show-signature",
    `-${COMMITS_READ}`,
    "--format=%P%n%B",
    base,
    "--",
  ]);
  const records = log.stdout.toString().split("\0").slice(0, -1);
  const onRemote = [...refs.keys()].filter((ref) => ref.startsWith(tracking) && ref !== base);
  const places = { checkout, folder, tree: checkout.root };
  const hooks = (["pre-commit", "commit-msg"] as const).flatMap((name) => findHooks(name, places));
  return {
    commits: records.map((record) => {
      const [parents = "", ...lines] = record.split("\n");
      return { isMerge: parents.includes(" "), message: lines.join("\n") };
    }),
    branches: remote === undefined ? undefined : onRemote.map((ref) => ref.slice(tracking.length)),
    hooks: [...new Set(hooks.map(({ file }) => relative(checkout.root, file)))],
    commitlint: commitlintIn(directory) ?? commitlintIn(checkout.root),
    lfs: await hasLfsFiles(checkout),
  };
}

/** Whether a checked-in .gitattributes puts files in Git LFS. */
async function hasLfsFiles({ root }: Checkout): Promise<boolean> {
  const files = await new Git(root).run(["ls-files", "-z", "--", ":(glob)**/.gitattributes"]);
  const lines = files.split("\0").flatMap((file) => (file ? textOf(join(root, file)).split("\n") : []));
  return lines.some((line) => !line.trimStart().startsWith("#") && LFS_ATTRIBUTE.test(line));
}

function commitlintIn(folder: string): string | undefined {
  return readdirSync(folder)
    .filter((name) => COMMITLINT_FILE.test(name) && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort()
    .find((name) => textOf(join(folder, name)).includes("config-conventional"));
}
