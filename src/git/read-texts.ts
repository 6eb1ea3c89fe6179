import type { Git } from "./git.js";

const MOST_BYTES = 1024 * 1024;

/**
 * The texts of those paths that are files in the commit. A link is followed if it stays in the repository. Reading
 * stops at the file that would take the whole past 1 MiB.
 */
export async function readTexts(git: Git, sha: string, paths: string[]): Promise<Map<string, string>> {
  const input = paths.map((path) => `${sha}:${path}\n`).join("");
  const { stdout } = await git.attempt(["cat-file", "--batch", "--follow-symlinks"], { input, maxBytes: MOST_BYTES });
  const texts = new Map<string, string>();
  let at = 0;
  for (const path of paths) {
    const start = stdout.indexOf("\n", at) + 1;
    // "ID TYPE SIZE" for an object, and "FAULT SIZE" for a link that leads to none. Nothing follows "NAME missing".
    const [, type, size] = /(\w+) (\d+)\n$/.exec(stdout.toString("utf8", at, start)) ?? [];
    at = size === undefined ? start : start + Number(size) + 1;
    if (start === 0 || at > Math.min(stdout.length, MOST_BYTES)) break;
    if (type === "blob") texts.set(path, stdout.toString("utf8", start, at - 1));
  }
  return texts;
}
