import { isDeepStrictEqual } from "node:util";
import type { CommitStyle } from "../commit-message.js";
import { branchesUnder, foldersOf, workBranches } from "../config/branch-folders.js";
import type { Config } from "../config/config.js";
import { LOCAL } from "../git/work-remote.js";

/** The settings that decide which commits go to which branch of which remote. */
export interface PushSettings extends Pick<Config, "workRemote" | "history" | "keepArtifacts" | "branches"> {
  style: CommitStyle;
  signoff: boolean;
}

/** In the order in which a cure tries to do without them. While `workRemote` is local, a trial is only one branch. */
const KEYS = ["keepArtifacts", "history", "style", "signoff", "branches", "workRemote"] as const;
const USUAL_FOLDERS = ["feature", "feat"];
const MOST_FOLDERS = 6;

/**
 * Settings that the remotes accept, and that differ from `now` only where they must. It starts from those that ask the
 * least of a remote, and takes back each change that proves needless.
 */
export async function findCure(
  now: PushSettings,
  folders: string[],
  accepts: (settings: PushSettings) => Promise<boolean>,
): Promise<PushSettings | undefined> {
  let cure: PushSettings | undefined;
  for (const settings of mildest(now, folders)) if (!cure && (await accepts(settings))) cure = settings;
  if (!cure) return undefined;
  for (const key of KEYS) {
    const nearer: PushSettings = { ...cure, [key]: now[key] };
    if (!isDeepStrictEqual(nearer, cure) && !isDeepStrictEqual(nearer, now) && (await accepts(nearer))) cure = nearer;
  }
  return cure;
}

function mildest(now: PushSettings, folders: string[]): PushSettings[] {
  const mild = { workRemote: LOCAL, history: "linear", keepArtifacts: false } as const;
  return [now.branches, ...folders.map(branchesUnder)].flatMap((branches) => [
    { ...mild, branches, style: "conventional", signoff: true },
    { ...mild, branches, style: "plain", signoff: true },
    ...(now.signoff ? [{ ...mild, branches, style: now.style, signoff: false }] : []),
  ]);
}

/** Folders that a rule about names might allow. A refusal's words only suggest some: each is then tried. */
export function foldersToTry(branches: Iterable<string>, refusal: string): string[] {
  const words = refusal.replace(/\S*(refs\/heads|:\/\/|drover|epic|ticket)\/\S*/g, "");
  const named = [...words.matchAll(/\b([a-z][a-z-]{1,20})(?=[/|]|\)\/)/g)].map(([, word]) => `${word}/`);
  const seen = foldersOf(workBranches(branches)).slice(0, 2);
  const all = [...seen, ...foldersOf(workBranches(named)).slice(0, 2), ...USUAL_FOLDERS];
  return [...new Set(all)].slice(0, MOST_FOLDERS);
}

/** What to write in drover.yaml to get from `now` to `cure`, one key an item. */
export function changedKeys(now: PushSettings, cure: PushSettings): string[] {
  const changed = (key: keyof PushSettings): boolean => !isDeepStrictEqual(now[key], cure[key]);
  const commit = (["style", "signoff"] as const).filter(changed).map((key) => `commit.${key}: ${cure[key]}`);
  const plain = (["history", "keepArtifacts", "workRemote"] as const).filter(changed);
  const { epic, ticket } = cure.branches;
  return [
    ...commit,
    ...plain.map((key) => `${key}: ${cure[key]}`),
    ...(changed("branches") ? [`branches: { epic: "${epic}", ticket: "${ticket}" }`] : []),
  ];
}
