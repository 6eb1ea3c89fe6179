import { randomUUID } from "node:crypto";
import { createReadStream, existsSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { type CodeChange, type Edit, SUBMODULE, type Version } from "../guards/change.js";
import { MAX_POINTER_BYTES, parsePointer } from "../lfs-pointer.js";
import { GitError } from "./errors.js";
import type { Git } from "./git.js";
import { AS_STORED, readHistory } from "./history.js";
import { isStored, objectPath, storeOf } from "./lfs.js";
import { Objects } from "./objects.js";

const MAX_TEXT_BYTES = 4 * 2 ** 20;
const MAX_SCANNED_LFS_BYTES = 50 * 2 ** 20;
const PIECE_LENGTH = 2 ** 20;
const FOLDER = "40000";

/**
 * Lends `use` the change from `base` to `head`, which takes two git processes in the common case. If the base has
 * moved on, `fork` is the commit at which the head left it.
 */
export async function withChange<T>(
  git: Git,
  { base, head }: { base: string; head: string },
  use: (change: CodeChange & { fork: string }) => Promise<T>,
): Promise<T> {
  const objects = new Objects(git);
  try {
    const { fork, commits, files } = await readHistory(git, base, head);
    return await use({
      fork,
      commits,
      files,
      sizeOf: (id) => objects.sizeOf(id),
      textOf: async (version) => {
        if (!version || version.mode === SUBMODULE || (await objects.sizeOf(version.id)) > MAX_TEXT_BYTES)
          return undefined;
        return (await objects.read(version.id)).toString();
      },
      scan: async (id, see) => scan(await contentOf(git, objects, id), see),
      inBase: finder(objects, fork),
      list: (side) => list(git, side === "base" ? fork : head),
      baseHas: (values) => valuesIn(git, [base, fork], values),
    });
  } finally {
    await objects.close();
  }
}

/** Those of the values that some file of these commits holds. One of several lines counts if each line is there. */
export async function valuesIn(git: Git, commits: readonly string[], values: readonly string[]): Promise<Set<string>> {
  const linesOf = (value: string): string[] => value.split(/[\r\n\0]+/).flatMap((line) => line.trim() || []);
  const patterns = new Set(values.flatMap(linesOf));
  if (patterns.size === 0) return new Set();
  // The values go on standard input, where other users of the machine cannot see them.
  const args = [
    "grep",
    "--text",
    "--no-textconv",
    "--no-color",
    "-F",
    "-o",
    "-h",
    "-f",
    "-",
    ...new Set(commits),
    "--",
    ":/",
  ];
  const result = await git.attempt(args, {
    input: [...patterns].join("\n"),
    env: AS_STORED,
    maxBytes: 4 * MAX_TEXT_BYTES,
  });
  if (result.exitCode !== 0 && result.exitCode !== 1) throw new GitError(args, result);
  return new Set(values.filter((value) => linesOf(value).every((line) => result.stdout.includes(line))));
}

/** The tree of `commit` with the edits made. It touches no worktree, index or ref. */
export async function treeWith(git: Git, commit: string, edits: readonly Edit[]): Promise<string> {
  const env = { ...AS_STORED, GIT_INDEX_FILE: join(tmpdir(), `drover-index-${randomUUID()}`) };
  try {
    const none = (await git.run(["rev-parse", "--verify", "--end-of-options", commit])).replace(/./g, "0");
    const entries: string[] = [];
    for (const { path, to } of edits) {
      const id = to && "text" in to ? await git.run(["hash-object", "-w", "--stdin"], { input: to.text }) : to?.id;
      entries.push(`${to?.mode ?? 0} ${id ?? none}\t${path}\0`);
    }
    await git.run(["read-tree", commit], { env });
    await git.run(["update-index", "--replace", "-z", "--index-info"], { env, input: entries.join("") });
    return await git.run(["write-tree"], { env });
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

type Content = (see: (chunk: Buffer) => Promise<void>) => Promise<void>;

/** For an LFS pointer, that is the object which would be pushed with it. */
async function contentOf(git: Git, objects: Objects, id: string): Promise<Content> {
  const mayPoint = existsSync(storeOf(git.directory)) && (await objects.sizeOf(id)) <= MAX_POINTER_BYTES;
  const pointer = mayPoint ? parsePointer(await objects.read(id)) : undefined;
  if (!pointer || pointer.size > MAX_SCANNED_LFS_BYTES || !isStored(git.directory, pointer))
    return (see) => objects.stream(id, see);
  return async (see) => {
    for await (const chunk of createReadStream(objectPath(git.directory, pointer))) await see(chunk);
  };
}

async function scan(content: Content, see: (piece: string) => void | Promise<void>): Promise<void> {
  const decoder = new StringDecoder();
  let held = "";
  await content(async (chunk) => {
    held += decoder.write(chunk);
    if (held.length < PIECE_LENGTH) return;
    const lineEnd = held.lastIndexOf("\n") + 1;
    const piece = lineEnd > PIECE_LENGTH / 2 ? held.slice(0, lineEnd) : held;
    held = held.slice(piece.length);
    await see(piece);
  });
  await see(held + decoder.end());
}

/** Looks files up folder by folder, which gives their modes, and needs no path to be quoted. */
function finder(objects: Objects, commit: string): (path: string) => Promise<Version | undefined> {
  const folders = new Map<string, Map<string, Version>>();
  let top: Version | undefined;
  return async (path) => {
    top ??= { mode: FOLDER, id: /^tree (\w+)/.exec(String(await objects.read(`${commit}^{commit}`)))?.[1] ?? "" };
    let found: Version | undefined = top;
    for (const name of path.split("/")) {
      if (found?.mode !== FOLDER) return undefined;
      const { id }: Version = found;
      if (!folders.has(id)) folders.set(id, entriesOf(await objects.read(id), id.length / 2));
      found = folders.get(id)?.get(name);
    }
    return found?.mode === FOLDER ? undefined : found;
  };
}

function entriesOf(tree: Buffer, idBytes: number): Map<string, Version> {
  const entries = new Map<string, Version>();
  for (let at = 0; at < tree.length; ) {
    const space = tree.indexOf(" ", at);
    const end = tree.indexOf(0, space);
    if (space < 0 || end < 0) break;
    const version = { mode: tree.toString("latin1", at, space), id: tree.toString("hex", end + 1, end + 1 + idBytes) };
    entries.set(tree.toString("utf8", space + 1, end), version);
    at = end + 1 + idBytes;
  }
  return entries;
}

async function list(git: Git, commit: string): Promise<Map<string, Version>> {
  const listing = await git.run(["ls-tree", "-r", "-z", "--full-tree", commit], { env: AS_STORED });
  const entries = [...listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)];
  return new Map(entries.map(([, mode = "", id = "", path = ""]) => [path, { mode, id }]));
}
