import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import type { Git } from "../../git/git.js";
import type { Clone } from "./clone.js";

const people = new WeakMap<Git, string[]>();

/**
 * The unsigned commit with no files that `git commit-tree` would make. Every step ends in one, and starting git costs far
 * more than writing it. Undefined at any trouble: git is then asked, since it mends a clone and explains a full disk.
 */
export async function writeEmptyCommit(
  clone: Clone,
  parent: string | null,
  message: string,
): Promise<string | undefined> {
  const { git, emptyTree } = clone;
  if (process.env.GIT_AUTHOR_DATE || process.env.GIT_COMMITTER_DATE || message.includes("\0")) return undefined;
  // A parent in a pack, or one that is gone, is for git to find.
  if (parent && !existsSync(pathOf(git, parent))) return undefined;
  const [author, committer] = people.get(git) ?? (await askPeople(git));
  if (!author || !committer) return undefined;
  const when = dateOf(new Date());
  const parents = parent ? [`parent ${parent}`] : [];
  const headers = [`tree ${emptyTree}`, ...parents, `author ${author} ${when}`, `committer ${committer} ${when}`];
  return store(clone, Buffer.from(`${headers.join("\n")}\n\n${message}`));
}

/** As git does, it names the file only once it is whole. */
function store({ git, emptyTree }: Clone, content: Buffer): string | undefined {
  const bytes = Buffer.concat([Buffer.from(`commit ${content.length}\0`), content]);
  const id = createHash(emptyTree.length === 40 ? "sha1" : "sha256")
    .update(bytes)
    .digest("hex");
  const folder = join(git.directory, "objects", id.slice(0, 2));
  const draft = join(folder, `tmp_obj_${randomUUID()}`);
  try {
    if (!existsSync(folder)) mkdirSync(folder);
    writeFileSync(draft, deflateSync(bytes), { mode: 0o444 });
    renameSync(draft, pathOf(git, id));
    return id;
  } catch {
    if (existsSync(draft)) rmSync(draft, { force: true });
    return undefined;
  }
}

function pathOf(git: Git, id: string): string {
  return join(git.directory, "objects", id.slice(0, 2), id.slice(2));
}

async function askPeople(git: Git): Promise<string[]> {
  const answers = await Promise.all(["AUTHOR", "COMMITTER"].map((role) => git.attempt(["var", `GIT_${role}_IDENT`])));
  const found = answers.flatMap(({ stdout }) => /^(.+>) \d+ [+-]\d{4}\n$/.exec(stdout.toString())?.[1] ?? []);
  if (found.length === answers.length) people.set(git, found);
  return found;
}

function dateOf(date: Date): string {
  const minutes = Math.abs(date.getTimezoneOffset());
  const zone = String(Math.floor(minutes / 60) * 100 + (minutes % 60)).padStart(4, "0");
  return `${Math.floor(date.getTime() / 1000)} ${date.getTimezoneOffset() > 0 ? "-" : "+"}${zone}`;
}
