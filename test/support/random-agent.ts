import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "./random.js";
import { git } from "./repository.js";

export const TRACKED = "mkdir -p src/deep; echo 1 >a; echo 1 >src/b; echo 1 >src/deep/c";
export const SETUP = "mkdir -p config; echo setup >config/local; echo setup >lock";
const SETUP_FILES = ["config/local", "lock"];

const FOLDERS = ["src", "src/deep", "config", "web", "web/my app"];
const NAMES = ["a", "b", "c", "local", "lock", "-n", "[x]*", "é\nz"];
const PATHS = ["a", "src/b", "src/deep/c", ...SETUP_FILES, ...FOLDERS];

/** `clear` frees a path, and makes the folders that lead to it. */
const CLEAR = `clear() {
  for up in "$(dirname "$(dirname "./$1")")" "$(dirname "./$1")"; do
    if [ -L "$up" ] || [ ! -d "$up" ]; then rm -f "$up"; mkdir "$up"; fi
  done
  rm -rf "./$1"
}`;

/**
 * A stand-in for an agent: a script of random operations. `files` is the same script without git, so in a plain folder it
 * gives what the agent meant to leave. `stranded` names the files that it leaves in a stash or on a side branch.
 */
export function randomAgent(seed: number) {
  const random = seededRandom(seed);
  const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
  const path = () => `'${random() < 0.5 ? pick(PATHS) : `${pick(FOLDERS)}/${pick(NAMES)}`}'`;
  const stranded: string[] = [];
  const strand = (n: number) => {
    stranded.push(`stranded-${n}`);
    return `echo ${n} >stranded-${n}`;
  };
  const onFiles = [
    (n: number, p = path()) => `clear ${p}; echo ${n} >./${p}`,
    (n: number, p = path()) => `clear ${p}; echo ${n} >./${p}; chmod +x ./${p}`,
    (n: number, p = path()) => `if [ -f ./${p} ] && [ ! -L ./${p} ]; then echo ${n} >>./${p}; fi`,
    (n: number, p = path()) => `clear ${p}; ln -s nowhere-${n} ./${p}`,
    () => `clear ${path()}`,
    (_: number, p = path()) => `mv ./${path()} held || mkdir held; clear ${p}; mv held ./${p}`,
  ];
  const onGit = [
    () => "save",
    () => "git add --force .",
    () => "git commit --amend --allow-empty -m Again",
    (n: number) => `git switch -c branch-${n}`,
    () => `git rm -r --cached -- ${path()}`,
    () => `git update-index --assume-unchanged -- ${path()}`,
    () => "echo '*' >>\"$(git rev-parse --git-path info/exclude)\"",
    () => "git config core.fileMode false",
    (_: number, f = pick(FOLDERS)) => `test -d '${f}' && git init '${f}'`,
    (_: number, f = pick(FOLDERS)) => `test -d '${f}' && git init '${f}' && (cd '${f}'; save) && save`,
    (n: number) => `git worktree add --detach extra-${n}`,
  ];
  const openings = [
    ...[":", ":", ":", ":", "git checkout HEAD^", "git reset --hard HEAD^"].map((script) => () => script),
    () => `${strand(0)}; git stash --include-untracked`,
    () => `git switch -c side; ${strand(0)}; save; git switch --detach HEAD^`,
    () => `${strand(0)}; save; git checkout HEAD^`,
  ];

  const files = [CLEAR];
  const script = [CLEAR, pick(openings)()];
  for (let n = 1; n <= 16; n++) {
    const line = random() < 0.55 ? pick(onFiles)(n) : undefined;
    if (line) files.push(line);
    script.push(line ?? `(${pick(onGit)(n)}) || :`);
  }
  return { script: script.join("\n"), files: files.join("\n"), stranded };
}

/** The mode and content of each file in a plain folder, but for those that are as `setup` made them. */
export function filesOnDisk(root: string, folder = ""): Record<string, string> {
  const files: Record<string, string> = {};
  for (const path of readdirSync(join(root, folder)).map((name) => join(folder, name))) {
    const place = join(root, path);
    const stats = lstatSync(place);
    if (stats.isDirectory()) Object.assign(files, filesOnDisk(root, path));
    else if (stats.isSymbolicLink()) files[path] = `120000 ${readlinkSync(place)}`;
    else files[path] = `${stats.mode & 0o100 ? 100755 : 100644} ${readFileSync(place, "utf8").trim()}`;
    if (SETUP_FILES.includes(path) && files[path] === "100644 setup") delete files[path];
  }
  return files;
}

/** The same for a commit. */
export function filesInCommit(repository: string, commit: string): Record<string, string> {
  const records = git(repository, "ls-tree", "-rz", commit).split("\0").filter(Boolean);
  return Object.fromEntries(
    records.map((record) => {
      const [, mode, type, id, path] = /^(\d+) (\w+) (\w+)\t(.*)$/s.exec(record) ?? [];
      return [path, `${mode} ${type === "blob" ? git(repository, "cat-file", "blob", id) : id}`];
    }),
  );
}
