import { existsSync, realpathSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { type Checkout, findCheckout } from "../git/checkout.js";
import { fromFolder } from "../project-paths.js";
import type { Config, TrackerConfig } from "./config.js";

export const CONFIG_FILE = "drover.yaml";

/** Where a project is. */
export interface ProjectFolder {
  checkout: Checkout;
  /** From the top of the repository. Undefined for a project at the top. */
  folder: string | undefined;
  /** The same folder, as an absolute path. */
  directory: string;
}

/** The folder of the nearest drover.yaml from `start` up to the top of its repository, or else the top. */
export async function findProject(start: string): Promise<ProjectFolder> {
  const checkout = await findCheckout(start);
  let { folder } = projectAt(checkout, start);
  while (folder && !existsSync(join(checkout.root, folder, CONFIG_FILE))) folder = inside(posix.dirname(folder));
  return { checkout, folder, directory: join(checkout.root, folder ?? "") };
}

/** The project that a drover.yaml in this very directory would make. */
export function projectAt(checkout: Checkout, directory: string): ProjectFolder {
  const folder = inside(relative(checkout.root, realpathSync.native(directory)));
  return { checkout, folder, directory: join(checkout.root, folder ?? "") };
}

/** For code that reads and shows paths from the project's folder: that folder, and the tracker as it sees it. */
export function seenFromFolder(
  { root }: Checkout,
  { folder, tracker }: Config,
): { directory: string; tracker: TrackerConfig } {
  return {
    directory: join(root, folder ?? ""),
    tracker: tracker.kind === "files" ? { ...tracker, dir: fromFolder(folder, tracker.dir) } : tracker,
  };
}

function inside(path: string): string | undefined {
  return /^(\.?$|\.\.(\/|$))/.test(path) ? undefined : path;
}
