import { existsSync, lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, namesIn } from "../../files.js";
import type { Clone } from "../clone/clone.js";
import type { SparedRecord } from "./spared.js";
import { raw, statsOf } from "./tree-paths.js";

/*
 * An earlier Drover listed what `setup` and `copy` made in the clone's info/exclude, which all of its worktrees shared.
 */

/**
 * What a worktree with no record of its own spares, going by the patterns that it has. One that names a file of the
 * user's checkout at `root` may be from a former `copy` list, and so may hold secrets.
 */
export function sparedByPatterns(common: string, root: string, copy: string[]): SparedRecord {
  const lines =
    bytesOf(join(common, "info", "exclude"))
      ?.toString("latin1")
      .split("\n") ?? [];
  const paths = lines.filter((line) => line.startsWith("/")).map((line) => line.slice(1).replace(/\\(.)/g, "$1"));
  const copies = paths.filter((path) => !path.endsWith("/") && statsOf(root, path));
  return { version: 1, copied: [...copy.map(raw), ...copies], ignored: paths.map((path) => path.replace(/\/$/, "")) };
}

/** Removes the list, once no worktree that still reads it is left to save. */
export function dropSharedExclude({ git }: Clone, runs: string): void {
  const file = join(git.directory, "info", "exclude");
  if (!existsSync(file)) return;
  const inside = (folder: string): string[] =>
    lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()
      ? namesIn(folder).map((name) => join(folder, name))
      : [];
  const shares = (folder: string): boolean =>
    existsSync(join(folder, "git", "common", "info")) &&
    lstatSync(join(folder, "git", "common", "info")).isSymbolicLink();
  if (!inside(runs).flatMap(inside).some(shares)) rmSync(file, { force: true });
}
