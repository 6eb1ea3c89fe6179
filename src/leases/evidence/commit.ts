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

interface EvidenceTarget {
  remote: RemoteAddress;
  branch?: string;
  stateDirectory?: string;
  clock?: Clock;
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
  const { remote, branch = EVIDENCE_BRANCH, clock = systemClock } = target;
  const location: Location = { remote, branch };
  const root = join(target.stateDirectory ?? stateDirectory(), "evidence", digest(nameOf(location)).slice(0, 24));
  let cache = new Cache(root);
  let git = new Branches(location, cache, TIMEOUT_MS);
  const exported: Exported = { packs: [], events: 0 };
  const { storeId } = await source.settings();
  const folder = /^\w[\w-]*$/.test(storeId) ? storeId : digest(storeId);

  /** Gives git's words if a push did not land. */
  async function catchUp(): Promise<string | undefined> {
    const known = cache.note("tip");
    let tip = (await git.fetch([0], known ? [known] : [])).get(0);
    if (tip) cache.keepNote("tip", tip);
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

  const isOurs = (error: unknown): error is GitFault => error instanceof GitFault && error.location === location;
  try {
    for (let losses = 1; ; losses++) {
      const refusal = await catchUp().catch((error: unknown) => {
        if (!isOurs(error) || cache.isEmpty()) throw error;
        // The cache may be what failed.
        cache = cache.next();
        git = new Branches(location, cache, TIMEOUT_MS);
        return catchUp();
      });
      if (refusal === undefined) return exported;
      if (losses === LOST_RACES) throw new Error(refusal.trim());
    }
  } catch (cause) {
    if (cause instanceof DroverError && !isOurs(cause)) throw cause;
    const why = isOurs(cause) ? cause.why.trim() : messageOf(cause);
    const hint =
      "Check the remote and your right to push to that branch. The next export takes up where this one stopped.";
    throw new DroverError("unavailable", `Cannot commit evidence to ${nameOf(location)}: ${why}`, hint, { cause });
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
