import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { stateDirectory } from "../state-directory.js";
import { HOOKS_GIT } from "./contract.js";

/** The sandbox starts empty, so whatever is not named here, sockets in /run and /tmp included, is not in it. */
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store"];
const BESIDE_BIN = ["lib", "lib64", "libexec", "include"];

interface Confinement {
  worktree: string;
  folder?: string | undefined;
  command: readonly string[];
  exchange?: string;
  network: boolean;
}

/** The preset's command prefix. A later mount covers an earlier one, so the order matters. */
export function bubblewrap({ worktree, folder = "", command, exchange, network }: Confinement): string[] {
  const hidden = [homedir(), stateDirectory()].filter((path) => path !== "/");
  const covered = [...new Set([...hidden, ...hidden.flatMap(real)])];
  const revealsNothing = (path: string): boolean =>
    real(path).some((target) => !covered.some((secret) => contains(target, secret) || contains(path, secret)));
  const tools = [...toolFolders(), ...filesOf(command)].filter(revealsNothing);
  const isShown = (path: string): boolean => isSystem(path) && !covered.some((secret) => contains(secret, path));
  return [
    ...["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
    // Root without its capabilities cannot start a sandbox within this one, as Codex does. An ordinary user can.
    ...(process.getuid?.() === 0 ? ["--unshare-user", "--uid", "1000", "--gid", "1000"] : []),
    ...(network ? ["--share-net"] : []),
    ...mount("--ro-bind-try", [...SYSTEM, ...(network ? real("/etc/resolv.conf") : [])]),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"],
    ...covered.filter((path) => existsSync(path) || !isSystem(path)).flatMap((path) => ["--tmpfs", path]),
    ...mount("--ro-bind", outermost(tools.filter((path) => !isShown(path)))),
    ...mount("--bind", exchange ? [worktree, exchange] : [worktree]),
    ...mount("--bind-try", [join(dirname(worktree), HOOKS_GIT)]),
    ...mount("--ro-bind", gitPaths(worktree)),
    ...["--chdir", join(worktree, folder), "--"],
  ];
}

function mount(option: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => [option, path, path]);
}

/** The folders on the PATH with their libraries, since version managers install toolchains in the home. */
function toolFolders(): string[] {
  return searchPath().flatMap((folder) => [
    folder,
    ...(basename(folder) === "bin" ? BESIDE_BIN.map((name) => join(dirname(folder), name)) : []),
  ]);
}

/** The program and the files among its arguments. One from npm brings the packages that it was installed with. */
function filesOf([program = "", ...args]: readonly string[]): string[] {
  const isFile = (path: string): boolean => isAbsolute(path) && existsSync(path) && statSync(path).isFile();
  const found = searchPath()
    .map((folder) => resolve(folder, program))
    .find(isFile);
  const files = [found ?? program, ...args].filter(isFile).flatMap((path) => [path, ...real(path)]);
  return files.map((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
}

/** All read-only, `.git` too: a worker that could repoint it would choose the settings of Drover's own git. */
function gitPaths(worktree: string): string[] {
  const link = join(worktree, ".git");
  if (!existsSync(link)) return [];
  if (statSync(link).isDirectory()) return [link];
  const named = resolve(worktree, readFileSync(link, "utf8").replace("gitdir:", "").trim());
  // A hook can write there, so nothing in it decides what is mounted.
  const own = basename(named) === HOOKS_GIT ? join(dirname(named), "git") : named;
  const common = resolve(own, readFileSync(join(own, "commondir"), "utf8").trim());
  return [link, own, dirname(realpathSync(join(common, "objects")))];
}

function isSystem(path: string): boolean {
  return SYSTEM.some((folder) => contains(folder, path));
}

function searchPath(): string[] {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => resolve(folder));
}

function outermost(paths: readonly string[]): string[] {
  return [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && contains(other, path)));
}

function contains(folder: string, path: string): boolean {
  return `${path}/`.startsWith(join(folder, "/"));
}

function real(path: string): string[] {
  return existsSync(path) ? [realpathSync(path)] : [];
}
