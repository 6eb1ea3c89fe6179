import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../../git/git.js";
import { gitFilesAt, setsAttribute } from "./git-files.js";

const BY_NAME: [kind: string, name: RegExp][] = [
  [
    "lockfile",
    /(^|\/)([^/]*\.(lock|lockb|lockfile|lock\.json|lock\.hcl)|(package|pnpm)-lock\.(json|yaml)|npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved|\.pnp\.c?js)$/,
  ],
  ["minified", /[.-]min\.(js|mjs|css)$|\.(js|mjs|cjs|css|ts)\.map$/],
  ["vendored", /(^|\/)(node_modules|bower_components|third[_-]party|\.yarn\/(releases|cache))\/|^(vendor|Pods)\//],
  ["generated", /\.pb\.(go|cc|h)$|_pb2(_grpc)?\.pyi?$|[._]generated\.\w+$|\.(g|freezed)\.dart$|(^|\/)__generated__\//],
];

/**
 * Why each of these paths is not worth a reviewer's reading, for those that are not. Only the attributes of `base` count,
 * so a change cannot hide its own source. They outrank a file's name either way.
 */
export async function generatedAmong(git: Git, base: string, paths: string[]): Promise<Map<string, string>> {
  const kinds = new Map<string, string>();
  for (const path of paths) {
    const kind = BY_NAME.find(([, name]) => name.test(path))?.[0];
    if (kind) kinds.set(path, kind);
  }
  const marks = await linguistMarks(git, base, paths);
  for (const { path, value } of marks) if (value === "unset" || value === "false") kinds.delete(path);
  for (const { path, kind, value } of marks) if (value === "set" || value === "true") kinds.set(path, kind);
  return kinds;
}

async function linguistMarks(
  git: Git,
  base: string,
  paths: string[],
): Promise<{ path: string; kind: string; value: string }[]> {
  if (paths.length === 0 || !setsAttribute(await gitFilesAt(git, base), /linguist-/)) return [];
  const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
  try {
    await git.run(["read-tree", base], { env });
    const args = ["check-attr", "--cached", "--stdin", "-z", "linguist-generated", "linguist-vendored"];
    const answers = await git.run(args, { env, input: `${paths.join("\0")}\0` });
    return [...answers.matchAll(/([^\0]+)\0linguist-(\w+)\0([^\0]*)\0/g)].map(
      ([, path = "", kind = "", value = ""]) => ({ path, kind, value }),
    );
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}
