import type { Cache } from "../cache.js";
import { readLoose, writeObjects } from "./disk.js";
import {
  changeTree,
  type FileChanges,
  type Find,
  type GitObject,
  type Hash,
  idAt,
  objectOf,
  treeIdOf,
} from "./model.js";

/** A path in a commit. */
export interface Place {
  commit: string;
  path: string;
}

interface Draft {
  parent: string | undefined;
  /** Start from no files, not from the parent's. */
  fromScratch?: boolean;
  files: FileChanges;
  /** A name, an address and a date, as git writes them. */
  committer: string;
  message: string;
}

/** The cache lacks an object that a commit names. */
export class MissingObject extends Error {}

/** Of trees and commits. A parsed tree takes several times its size. */
const REMEMBERED_BYTES = 1_000_000;

/** Reads files from the commits in a cache, and adds commits to it. It asks git only for what is in a pack. */
export class ObjectDatabase {
  private readonly remembered = new Map<string, GitObject>();
  private rememberedBytes = 0;

  constructor(
    private readonly cache: Cache,
    /** Each name is a commit, or `commit:path`. */
    private readonly askGit: (names: string[]) => Promise<(Omit<GitObject, "id"> | undefined)[]>,
  ) {}

  /** The text of each file, or undefined where there is none. */
  async read(places: readonly Place[]): Promise<(string | undefined)[]> {
    const find = await this.gather(places);
    return places.map((place) => objectAt(find, place)?.body.toString());
  }

  /** The id of each new commit. */
  async commit(drafts: readonly Draft[]): Promise<string[]> {
    const find = await this.gather(drafts.flatMap(foldersChangedBy));
    const { hash, objects } = this.cache;
    const made = drafts.map((draft) => objectsOf(hash, find, draft));
    writeObjects(objects, hash, made.flat());
    for (const object of made.flat()) this.remember(object);
    return made.map((each) => each.at(-1)?.id ?? "");
  }

  /** Finds every object on the way to these places, with one git process at most. */
  private async gather(places: readonly Place[]): Promise<Find> {
    const { hash, objects } = this.cache;
    const found = new Map<string, GitObject | undefined>();
    const keep = (id: string, object: GitObject | undefined): void => {
      found.set(id, object);
      if (object) this.remember(object);
    };
    // One error serves for all, since a list of every lease may miss thousands of times.
    const missing = new MissingObject();
    const find: Find = (id) => {
      if (!found.has(id)) keep(id, this.remembered.get(id) ?? readLoose(objects, hash, id));
      const object = found.get(id);
      if (!object) throw missing;
      return object;
    };
    const lacking = places.filter((place) => {
      try {
        objectAt(find, place);
        return false;
      } catch (error) {
        if (error !== missing) throw error;
        return true;
      }
    });
    if (lacking.length === 0) return find;
    for (const answer of await this.askGit([...new Set(lacking.flatMap(namesOnTheWayTo))])) {
      // The copy lets go of the rest of git's output.
      const object = answer && objectOf(hash, answer.type, Buffer.from(answer.body));
      if (object) keep(object.id, object);
    }
    return find;
  }

  /** The one that was used longest ago is forgotten first. */
  private remember(object: GitObject): void {
    if (object.type === "blob") return;
    if (!this.remembered.delete(object.id)) this.rememberedBytes += object.body.length;
    this.remembered.set(object.id, object);
    for (const { id, body } of this.remembered.values()) {
      if (this.rememberedBytes <= REMEMBERED_BYTES) break;
      this.remembered.delete(id);
      this.rememberedBytes -= body.length;
    }
  }
}

function objectAt(find: Find, { commit, path }: Place): GitObject | undefined {
  const id = idAt(find, commit, path);
  return id === undefined ? undefined : find(id);
}

function namesOnTheWayTo({ commit, path }: Place): string[] {
  const names = path.split("/");
  return [commit, `${commit}:`, ...names.map((_, index) => `${commit}:${names.slice(0, index + 1).join("/")}`)];
}

function foldersChangedBy({ parent, fromScratch, files }: Draft): Place[] {
  if (parent === undefined || fromScratch) return [];
  const folders = new Set(["", ...[...files.keys()].map((path) => path.replace(/\/?[^/]*$/, ""))]);
  return [...folders].map((path) => ({ commit: parent, path }));
}

/** The commit comes last. */
function objectsOf(hash: Hash, find: Find, { parent, fromScratch, files, committer, message }: Draft): GitObject[] {
  const made = changeTree(hash, find, parent && !fromScratch ? treeIdOf(find(parent)) : undefined, files);
  const parents = parent ? `parent ${parent}\n` : "";
  const text = `tree ${made.at(-1)?.id}\n${parents}author ${committer}\ncommitter ${committer}\n\n${message}`;
  return [...made, objectOf(hash, "commit", Buffer.from(text))];
}
