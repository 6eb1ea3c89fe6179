import { spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { needs } from "./needs.js";

const named = process.env.RECENT_GIT ?? fileURLToPath(new URL("../../.ci/tools/git/bin/git", import.meta.url));

/** A PATH on which git is recent. */
export const RECENT_PATH = `${dirname(named)}${delimiter}${process.env.PATH}`;

export function hasRecentGit() {
  const { stdout } = spawnSync("git", ["version"], { env: { PATH: RECENT_PATH }, encoding: "utf8" });
  const [major = 0, minor = 0] = stdout.match(/\d+/g)?.map(Number) ?? [];
  return needs("git 2.48 or later", major > 2 || minor >= 48, "Set RECENT_GIT to the path of one.");
}
