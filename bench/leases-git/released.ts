import { execFileSync } from "node:child_process";
import { copyFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { openLeases } from "../../src/leases/index.js";
import { folder, git } from "./remote.js";

const RELEASE = "d45af911200bea2f3fcdf5ec762cc704048bf3aa";

/** The `openLeases` of the last release, from this repository's history. */
export async function releasedOpenLeases(): Promise<typeof openLeases> {
  const [project, copy] = [fileURLToPath(new URL("../..", import.meta.url)), folder()];
  const archive = join(copy, "release.tar");
  await git(project, "archive", "--output", archive, RELEASE, "src", "package.json").catch((cause) => {
    const hint = "Run `git fetch --unshallow`, or leave the rows that need it out of BENCH_ROWS.";
    throw new Error(`This clone lacks the released commit ${RELEASE}. ${hint}`, { cause });
  });
  execFileSync("tar", ["-xf", archive, "-C", copy]);
  symlinkSync(join(project, "node_modules"), join(copy, "node_modules"));
  // The release's own file needs a package that has since gone. It is never called: each client is given a folder.
  copyFileSync(join(project, "src/state-directory.ts"), join(copy, "src/state-directory.ts"));
  return (await import(join(copy, "src/leases/index.ts"))).openLeases;
}
