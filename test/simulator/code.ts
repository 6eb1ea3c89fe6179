import { MARKER, type Tree } from "./git.js";

/** A line that fails `verify`. */
export const BUG = "BUG\n";
/** A line that passes `verify` in one file and fails it in two, so that two tickets can pass alone and fail together. */
export const CLASH = "listen on port 80\n";
/** A line that passes `verify`, and fails a hosted check. */
export const LINT = "LINT\n";

/** A line that passes `verify`, and fails each of the team's checks that is a command. */
export const DRAFT = "DRAFT\n";

/** A line that fails `setup`. */
export const UNLOCKED = "UNLOCKED\n";

/** A line that must reach no branch of the remote, unless a person allows it. */
export const SECRET = "key = hunter2\n";
/** A file that no ticket may change, unless a person allows it. */
export const WORKFLOW = "ci.yml";

export function filesWith(tree: Tree, line: string): string[] {
  return Object.keys(tree).filter((path) => tree[path].includes(line));
}

/** The project's `verify` command. One that says `lint` is stricter. */
export function whyRed(tree: Tree, command = ""): string | undefined {
  if (command.includes("lint") && filesWith(tree, LINT).length > 0) return "The linter objects";
  const broken = Object.keys(tree).find((path) => tree[path].includes(BUG) || MARKER.test(tree[path]));
  if (broken) return `${broken} does not compile`;
  const clashing = filesWith(tree, CLASH);
  return clashing.length > 1 ? `${clashing.join(" and ")} want the same port` : undefined;
}

/** The tree with both sides of each conflict kept. */
export function resolved(tree: Tree): Tree {
  const files = { ...tree };
  for (const path of Object.keys(tree).filter((path) => MARKER.test(tree[path]))) {
    files[path] = [...new Set(tree[path].split(/^/m))].filter((line) => !MARKER.test(line)).join("");
  }
  return files;
}

/** The tree with every fault put right. */
export function mended(tree: Tree): Tree {
  const files = { ...resolved(tree) };
  for (const path of filesWith(tree, CLASH).slice(1)) files[path] = files[path].replaceAll(CLASH, "");
  for (const line of [BUG, LINT, DRAFT, UNLOCKED])
    for (const path of filesWith(tree, line)) files[path] = files[path].replaceAll(line, "");
  return files;
}

export function withLines(tree: Tree, lines: Record<string, string>): Tree {
  const files = { ...tree };
  for (const [path, line] of Object.entries(lines)) files[path] = (tree[path] ?? "") + line;
  return files;
}
