import { join } from "node:path";
import { stateDirectory } from "../../../state-directory.js";
import { digest } from "../../rules/digest.js";
import type { StoreOptions } from "../../store.js";
import { Branches } from "../git/branches.js";
import { Cache } from "../git/cache.js";
import { corrupt, GitFault, NoStore } from "../git/faults.js";
import { type Location, locate, nameOf } from "../git/location.js";
import type { FileChange } from "./audit.js";
import { CLAIMS_FOLDER } from "./format.js";

export interface Revision extends FileChange {
  subject: string;
  committedAt: number;
  /** The file before the change, unless it is new. */
  before: string | undefined;
}

export async function openClaimsBranch(address: string, options: StoreOptions): Promise<ClaimsBranch> {
  const location = await locate(address, "claims", options);
  const root = join(options.stateDirectory ?? stateDirectory(), "claims", digest(nameOf(location)).slice(0, 24));
  return new ClaimsBranch(location, root, options.timeoutMs);
}

/** Reads a branch of `.aisp` files, always from the remote: the old scripts write to it too. */
class ClaimsBranch {
  git: Branches;
  private known: string[] = [];

  constructor(
    readonly location: Location,
    readonly root: string,
    private readonly timeoutMs: number,
  ) {
    const cache = new Cache(root);
    this.git = new Branches(location, cache.isFull() ? cache.next() : cache, timeoutMs);
  }

  async findTip(): Promise<string | undefined> {
    const tip = (await this.onSoundCache(() => this.git.fetch([0], this.known))).get(0);
    this.known = tip ? [tip] : [];
    return tip;
  }

  /** The text of each `.aisp` file under `claims/`, by its path. */
  filesAt(tip: string): Promise<Map<string, string>> {
    return this.onSoundCache(async (isNew) => {
      if (isNew) await this.git.fetch([0], [], true);
      return this.readFiles(tip);
    });
  }

  /** What happened to `.aisp` files along the first parents, oldest first, in three git processes. */
  revisions(after?: string): Promise<Revision[]> {
    return this.onSoundCache(() => this.readRevisions(after));
  }

  /** Runs `use`; and once more, on a new cache, if the old one may be what failed. */
  private async onSoundCache<T>(use: (isNew: boolean) => Promise<T>): Promise<T> {
    const { cache } = this.git;
    try {
      return await use(false);
    } catch (error) {
      if (!(error instanceof GitFault) || cache.isEmpty()) throw error;
      this.git = new Branches(this.location, cache.next(), this.timeoutMs);
      this.known = [];
      return use(true);
    }
  }

  private async readFiles(tip: string): Promise<Map<string, string>> {
    const { stdout } = await this.git.local(["ls-tree", "-r", "-z", tip, CLAIMS_FOLDER], undefined, [tip]);
    const entries = stdout
      .toString()
      .split("\0")
      .flatMap((entry) => {
        const [, blob, path] = /^\d+ blob (\w+)\t(.*\.aisp)$/s.exec(entry) ?? [];
        return blob && path ? [{ blob, path }] : [];
      });
    const texts = await this.textsOf(entries.map(({ blob }) => blob));
    return new Map(entries.map(({ blob, path }) => [path, texts.get(blob) ?? ""]));
  }

  private async readRevisions(after?: string): Promise<Revision[]> {
    const tip = (await this.git.fetch([0], [], true)).get(0);
    if (!tip) throw new NoStore(this.location);
    const flags = ["--first-parent", "--diff-merges=first-parent", "--root", "--reverse", "--raw", "--no-abbrev"];
    const args = ["log", ...flags, "--no-renames", "-z", "--format=%H %ct %s", after ? `${after}..${tip}` : tip, "--"];
    const entries = parseLog((await this.git.local(args)).stdout.toString());
    const texts = await this.textsOf(entries.flatMap(({ old, blob }) => [old ?? [], blob ?? []].flat()));
    return entries.map(({ old, blob, ...entry }) => ({
      ...entry,
      kind: old && blob ? "rewritten" : old ? "deleted" : "added",
      text: texts.get(blob ?? "") ?? "",
      before: old && texts.get(old),
    }));
  }

  private async textsOf(blobs: string[]): Promise<Map<string, string | undefined>> {
    const distinct = [...new Set(blobs)];
    const texts = distinct.length === 0 ? [] : await this.git.read(distinct);
    if (texts.includes(undefined)) throw corrupt(this.location, "a claim's file cannot be read");
    return new Map(distinct.map((blob, index) => [blob, texts[index]]));
  }
}

type LogEntry = Pick<Revision, "commit" | "committedAt" | "subject" | "path"> & { old?: string; blob?: string };

/** Within a commit, deletions come first: a claim that replaces a rival's in one step does not overlap it. */
function parseLog(log: string): LogEntry[] {
  const commits: LogEntry[][] = [];
  let header = { commit: "", committedAt: 0, subject: "" };
  const fields = log.split("\0").values();
  for (const field of fields) {
    const [isChange, oldMode, mode, old, blob] = /^\n?:(\d+) (\d+) (\w+) (\w+) /.exec(field) ?? [];
    if (isChange) {
      const path: string = fields.next().value ?? "";
      const sides = { old: isFile(oldMode) ? old : undefined, blob: isFile(mode) ? blob : undefined };
      if (path.endsWith(".aisp") && (sides.old || sides.blob)) commits.at(-1)?.push({ ...header, path, ...sides });
    } else {
      const [commit = "", seconds, ...subject] = field.trim().split(" ");
      header = { commit, committedAt: Number(seconds) * 1000, subject: subject.join(" ") };
      commits.push([]);
    }
  }
  return commits.flatMap((entries) => entries.sort((a, b) => Number(Boolean(a.blob)) - Number(Boolean(b.blob))));
}

const isFile = (mode: string | undefined): boolean => mode !== "000000" && mode !== "160000";
