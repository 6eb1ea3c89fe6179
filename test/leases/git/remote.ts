import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { type OpenOptions, openLeases } from "../../../src/leases/index.js";
import { git, scratch, writeFiles } from "../../support/repository.js";

export function bareRemote() {
  const directory = scratch();
  git(directory, "init", "--bare");
  git(directory, "config", "core.fsync", "none");
  return { directory, url: `file://${directory}`, address: `git+file://${directory}` };
}

/** A client with a cache of its own, unless it is given one. */
export async function client(address: string, options: OpenOptions = {}) {
  const leases = await openLeases(address, { stateDirectory: scratch(), ...options });
  onTestFinished(() => leases.close());
  return leases;
}

/** Puts a commit of a stranger's making on a branch. */
export function tamper(directory: string, branch: string, files: Record<string, string>) {
  const work = scratch();
  git(work, "clone", "--branch", branch, directory, ".");
  writeFiles(work, files);
  git(work, "add", "--all");
  git(work, "commit", "--message", "By hand");
  git(work, "push");
}

/** A remote with the branches of a stored `git fast-export`. */
export function remoteFrom(fixture: string) {
  const remote = bareRemote();
  const input = readFileSync(new URL(`../../fixtures/${fixture}`, import.meta.url));
  execFileSync("git", ["-C", remote.directory, "fast-import", "--quiet"], { input });
  return remote;
}
