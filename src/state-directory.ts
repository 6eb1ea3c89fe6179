import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

interface Machine {
  env: NodeJS.ProcessEnv;
  platform: NodeJS.Platform;
  home: string;
}

const thisMachine = (): Machine => ({ env: process.env, platform: process.platform, home: homedir() });

/** Where Drover keeps what a machine's projects share: always outside the user's working tree. */
export function stateDirectory(machine: Machine = thisMachine()): string {
  return inUse(machine, "");
}

/** Where Drover keeps one project's clone, worktrees and logs. */
export function projectDirectory(name: string, machine: Machine = thisMachine()): string {
  return inUse(machine, join("projects", name));
}

/** Every folder that may hold projects' directories. */
export function projectFolders(): string[] {
  return stateDirectories(thisMachine()).map((directory) => join(directory, "projects"));
}

function inUse(machine: Machine, path: string): string {
  const [usual, ...former] = stateDirectories(machine);
  return former.map((directory) => join(directory, path)).find(existsSync) ?? join(usual, path);
}

/** The first release used macOS's own folder, whose name has a space that breaks many builds. What is there stays. */
function stateDirectories({ env, platform, home }: Machine): [string, ...string[]] {
  if (env.DROVER_STATE_DIR) return [resolve(env.DROVER_STATE_DIR)];
  const usual = resolve(env.XDG_DATA_HOME || join(home, ".local", "share"), "drover");
  return platform === "darwin" ? [usual, join(home, "Library", "Application Support", "drover")] : [usual];
}
