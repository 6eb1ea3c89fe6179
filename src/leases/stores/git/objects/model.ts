// Git's objects, as values. Starting git to read or make them would cost more than the push that follows.
import { createHash } from "node:crypto";

export type Hash = "sha1" | "sha256";

/** By name. A name has one character for each of its bytes, since another writer's need not be UTF-8. */
type Entries = ReadonlyMap<string, { mode: string; id: string }>;

export interface GitObject {
  id: string;
  type: string;
  body: Buffer;
  /** Only a tree has them. */
  entries?: Entries;
}

/** Throws if the object is not at hand. */
export type Find = (id: string) => GitObject;

/** Undefined deletes the file. */
export type FileChanges = ReadonlyMap<string, string | undefined>;

const FOLDER = "40000";
const FILE = "100644";

export function headerOf({ type, body }: Omit<GitObject, "id">): string {
  return `${type} ${body.length}\0`;
}

export function objectOf(hash: Hash, type: string, body: Buffer, entries?: Entries): GitObject {
  const id = createHash(hash).update(headerOf({ type, body })).update(body).digest("hex");
  return { id, type, body, entries: entries ?? (type === "tree" ? entriesIn(body, id.length / 2) : undefined) };
}

export function treeIdOf(commit: GitObject): string {
  return commit.body.toString("latin1", "tree ".length, "tree ".length + commit.id.length);
}

/** The id of what is at the path in a commit, if anything is. The empty path is the commit's tree. */
export function idAt(find: Find, commit: string, path: string): string | undefined {
  let id: string | undefined = treeIdOf(find(commit));
  for (const name of path === "" ? [] : bytewise(path).split("/")) id = id && find(id).entries?.get(name)?.id;
  return id;
}

/** The objects that the changes add to a tree, or to none. The last is the new tree. */
export function changeTree(hash: Hash, find: Find, tree: string | undefined, changes: FileChanges): GitObject[] {
  const made: GitObject[] = [];
  const keep = (object: GitObject): string => {
    made.push(object);
    return object.id;
  };

  function changeFolder(id: string | undefined, files: FileChanges): Entries {
    const entries = new Map(id === undefined ? [] : find(id).entries);
    const folders = new Map<string, Map<string, string | undefined>>();
    for (const [path, text] of files) {
      const [name = "", ...rest] = path.split("/");
      if (rest.length > 0) folders.set(name, (folders.get(name) ?? new Map()).set(rest.join("/"), text));
      else if (text === undefined) entries.delete(name);
      else entries.set(name, { mode: FILE, id: keep(objectOf(hash, "blob", Buffer.from(text))) });
    }
    for (const [name, inside] of folders) {
      const old = entries.get(name);
      const oldId = old?.mode === FOLDER ? old.id : undefined;
      const changed = changeFolder(oldId, inside);
      if (changed.size > 0) entries.set(name, { mode: FOLDER, id: keep(treeOf(hash, changed)) });
      else if (oldId) entries.delete(name);
    }
    return entries;
  }

  keep(treeOf(hash, changeFolder(tree, new Map([...changes].map(([path, text]) => [bytewise(path), text])))));
  return made;
}

function treeOf(hash: Hash, entries: Entries): GitObject {
  // Git sorts a folder as if its name ended in a slash.
  const lines = [...entries].map(([name, { mode, id }]) => ({
    key: mode === FOLDER ? `${name}/` : name,
    text: `${mode} ${name}\0${Buffer.from(id, "hex").toString("latin1")}`,
  }));
  lines.sort((a, b) => (a.key < b.key ? -1 : 1));
  return objectOf(hash, "tree", Buffer.from(lines.map(({ text }) => text).join(""), "latin1"), entries);
}

function entriesIn(tree: Buffer, idBytes: number): Entries {
  const entries = new Map<string, { mode: string; id: string }>();
  const entry = new RegExp(`0*(\\d+) ([^\\0]+)\\0(.{${idBytes}})`, "gsy");
  for (const [, mode = "", name = "", id = ""] of tree.toString("latin1").matchAll(entry)) {
    entries.set(name, { mode, id: Buffer.from(id, "latin1").toString("hex") });
  }
  return entries;
}

function bytewise(path: string): string {
  return Buffer.from(path).toString("latin1");
}
