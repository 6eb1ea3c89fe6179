import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Clock, systemClock } from "../../clock.js";
import { DroverError, messageOf } from "../../errors.js";
import type { RemoteAddress } from "../../git/checkout.js";
import { stateDirectory } from "../../state-directory.js";
import { type OpenOptions, withDefaults } from "../open-options.js";
import { digest } from "../rules/digest.js";
import { Branches } from "../stores/git/branches.js";
import { Cache } from "../stores/git/cache.js";
import { GitFault } from "../stores/git/faults.js";
import { type Location, locate, nameOf } from "../stores/git/location.js";
import type { Exported } from "./folder.js";
import { EVENTS_FILE, type EventSource, MANIFEST_FILE, nextPacks, packsAmong } from "./pack.js";

const EVIDENCE_BRANCH = "drover/evidence";

const TIMEOUT_MS = 120_000;
const LOST_RACES = 5;

export interface EvidenceTarget {
  remote: RemoteAddress;
  branch?: string;
  stateDirectory?: string;
  clock?: Clock;
  /** For one fetch or push. */
  timeoutMs?: number | undefined;
}

/** The place that `git` or `git+URL` stands for. Either may end in `#branch`. */
export async function locateEvidence(address: string, options: OpenOptions): Promise<EvidenceTarget> {
  if (/^git($|[+#])/.test(address)) return locate(address, EVIDENCE_BRANCH, await withDefaults(options));
  const hint = "Use git for this repository's remote, or git+URL for any other.";
  throw new DroverError("usage", "That is not an address to commit evidence to.", hint);
}

/**
 * Pushes the events of any store that are not yet on the evidence branch, as packs in a folder named for the store.
 * The branch is the only record of how far it got, so a crash or a second exporter leaves no gap and no repeat.
 * It throws `unavailable` if the store or the remote is.
 */
export async function commitEvidence(source: EventSource, target: EvidenceTarget): Promise<Exported> {
  const { clock = systemClock } = target;
  const exported: Exported = { packs: [], events: 0 };
  const folder = folderOf((await source.settings()).storeId);

  /** Gives git's words if a push did not land. */
  async function catchUp(git: Branches, fetched: string | undefined): Promise<string | undefined> {
    let tip = fetched;
    for await (const pack of nextPacks(source, tip && (await lastManifest(git, tip, folder)))) {
      const path = `${folder}/${pack.name}`;
      const files = new Map([
        [`${path}/${MANIFEST_FILE}`, pack.manifest],
        [`${path}/${EVENTS_FILE}`, pack.events],
      ]);
      const subject = `Add evidence pack ${pack.name} of ${pack.eventCount} events [skip ci]`;
      const message = `${subject}\n\nNonce: ${randomUUID()}\n`;
      const swaps = await git.write([{ shard: 0, parent: tip, files, message, timeMs: clock.now() }]);
      const pushed = await git.push(swaps);
      if (pushed.outcome !== "landed") return pushed.result.stderr;
      tip = swaps[0]?.to;
      exported.packs.push(path);
      exported.events += pack.eventCount;
    }
    return undefined;
  }

  const branch = new EvidenceBranch(target);
  try {
    for (let losses = 1; ; losses++) {
      const refusal = await branch.atTip(catchUp);
      if (refusal === undefined) return exported;
      if (losses === LOST_RACES) throw new Error(refusal.trim());
    }
  } catch (cause) {
    const hint =
      "Check the remote and your right to push to that branch. The next export takes up where this one stopped.";
    throw branch.failure(cause, "commit evidence to", hint);
  }
}

/** The manifest of the store's newest pack on the evidence branch, if it has one. */
export async function lastCommitted(storeId: string, target: EvidenceTarget): Promise<string | undefined> {
  const branch = new EvidenceBranch(target);
  try {
    return await branch.atTip(async (git, tip) => tip && lastManifest(git, tip, folderOf(storeId)));
  } catch (cause) {
    throw branch.failure(cause, "read the evidence at", "Check the remote.");
  }
}

function folderOf(storeId: string): string {
  return /^\w[\w-]*$/.test(storeId) ? storeId : digest(storeId);
}

/** The evidence branch, and this machine's cache of it. */
class EvidenceBranch {
  private readonly location: Location;
  private readonly timeoutMs: number;
  private cache: Cache;

  constructor({ remote, branch = EVIDENCE_BRANCH, timeoutMs = TIMEOUT_MS, ...target }: EvidenceTarget) {
    this.location = { remote, branch };
    this.timeoutMs = timeoutMs;
    const name = digest(nameOf(this.location)).slice(0, 24);
    this.cache = new Cache(join(target.stateDirectory ?? stateDirectory(), "evidence", name));
  }

  /** Fetches the branch for `use`. If git fails, the cache may be why, so a new one is tried. */
  async atTip<T>(use: (git: Branches, tip: string | undefined) => Promise<T>): Promise<T> {
    const attempt = async (): Promise<T> => {
      const git = new Branches(this.location, this.cache, this.timeoutMs);
      const known = this.cache.note("tip");
      const tip = (await git.fetch([0], known ? [known] : [])).get(0);
      if (tip) this.cache.keepNote("tip", tip);
      return use(git, tip);
    };
    return attempt().catch((error: unknown) => {
      if (!this.isOurs(error) || this.cache.isEmpty()) throw error;
      this.cache = this.cache.next();
      return attempt();
    });
  }

  /** A fault of the lease store keeps its own words. */
  failure(cause: unknown, doing: string, hint: string): DroverError {
    if (cause instanceof DroverError && !this.isOurs(cause)) return cause;
    const why = this.isOurs(cause) ? cause.why.trim() : messageOf(cause);
    return new DroverError("unavailable", `Cannot ${doing} ${nameOf(this.location)}: ${why}`, hint, { cause });
  }

  private isOurs(error: unknown): error is GitFault {
    return error instanceof GitFault && error.location === this.location;
  }
}

async function lastManifest(git: Branches, tip: string, folder: string): Promise<string | undefined> {
  const { stdout } = await git.local(["ls-tree", "--name-only", tip, `${folder}/`], undefined, [tip]);
  const last = packsAmong(
    stdout
      .toString()
      .split("\n")
      .map((path) => path.slice(folder.length + 1)),
  ).at(-1);
  // A pack without its manifest must not look like no pack at all.
  return last && ((await git.read([`${tip}:${folder}/${last}/${MANIFEST_FILE}`]))[0] ?? "");
}
