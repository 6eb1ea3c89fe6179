import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename, relative } from "node:path";
import { expire, HARMS, harm, keysIn, pathsIn } from "../support/damage.js";
import type { Project } from "../support/project.js";

/** None of these may cost a file. Either one path that matches is harmed, or all of them. */
const HARMLESS = [
  /clone\.git$/,
  /clone\.git\/(objects|refs|info|logs)$/,
  /clone\.git\/objects\/\w\w\/\w+$/,
  /clone\.git\/objects\/(\w\w|pack)\/.+$/,
  /clone\.git\/(HEAD|config|personal|packed-refs)$/,
  /clone\.git\/refs\/.+/,
  /runs\/\w+\/[^/]+\/(git\/(index|HEAD|commondir|gitdir)|tree\/\.git)$/,
  /runs\/\w+\/[^/]+\/git(\/common(\/\w+)?)?$/,
  /runs\/\w+\/[^/]+\/(index|config|tips)$/,
  /manifest\.json$/,
  /^projects\/[^/]+\/(folds-\d+|compared|logs|reserve|trash)(\/[^/]+)?$/,
  /^lease-stores\/.+/,
];
/** These take a run's keys or its files. Nothing could stop its workers then, so they follow only a kill that took those too. */
const GRAVE = [
  /manifest\.(json|spare)$/,
  /runs\/\w+\/[^/]+\/tree$/,
  /^projects\/[^/]+\/runs$/,
  /^(projects|lease-stores)$/,
];

/** A whole number from 0 up to `below`. */
export type Roll = (below: number) => number;

/** Damages the state directory. It says what it did, and which files of agents had their only copy in what it deleted. */
export async function damage(project: Project, workersAreDead: boolean, roll: Roll) {
  const oneOf = <T>(items: readonly T[]) => items[roll(items.length)];
  const isGrave = workersAreDead && roll(2) === 0;
  const pattern = oneOf(isGrave ? GRAVE : HARMLESS);
  const how = oneOf(HARMS);
  // A killed driver's git may still be writing and deleting there.
  const matches = unlessRaced(() => pathsIn(project.state, pattern)) ?? [];
  const paths = isGrave || matches.length === 0 || roll(3) === 0 ? matches : [oneOf(matches)];
  const keys = isGrave ? keysIn(project.state) : [];
  const doomed = isGrave
    ? filesInWorktrees(project.state).filter((file) => paths.some((path) => file.startsWith(`${path}/`)))
    : [];
  const pushed =
    doomed.length > 0 ? project.git("log", "--branches=ticket", "--format=", "--name-only").split("\n") : [];
  for (const path of paths) unlessRaced(() => harm(path, how));
  if (keys.length > 0 && keysIn(project.state).length === 0) await expire(project, keys);
  return {
    done: paths.length > 0 ? `${how}: ${relative(project.state, paths[0])} (${paths.length} in all)` : undefined,
    destroyed: doomed.map((file) => basename(file)).filter((file) => !pushed.includes(file)),
  };
}

/** The files on the `saved/` branches of Drover's clone. */
export function savedFiles(project: Project) {
  const folders = unlessRaced(() => readdirSync(`${project.state}/projects`)) ?? [];
  return folders.flatMap((folder) => {
    const clone = `${project.state}/projects/${folder}/clone.git`;
    const branches = unlessRaced(() => readdirSync(`${clone}/refs/heads/saved`)) ?? [];
    return branches.flatMap((name) => {
      const args = ["--git-dir", clone, "ls-tree", "--name-only", `refs/heads/saved/${name}`];
      return spawnSync("git", args, { encoding: "utf8" }).stdout.split("\n").filter(Boolean);
    });
  });
}

function filesInWorktrees(state: string) {
  return pathsIn(state, /runs\/\w+\/[^/]+\/tree\/T\d-\w+$/);
}

function unlessRaced<T>(use: () => T) {
  try {
    return use();
  } catch (error) {
    if (["ENOENT", "ENOTEMPTY"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
