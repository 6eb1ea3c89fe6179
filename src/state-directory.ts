import { resolve } from "node:path";
import envPaths from "env-paths";

/** Where Drover keeps its clones, worktrees, logs and keys: always outside the user's working tree. */
export function stateDirectory(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.DROVER_STATE_DIR || envPaths("drover", { suffix: "" }).data);
}
