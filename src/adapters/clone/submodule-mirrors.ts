import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { shortDigest } from "../../digest.js";
import { DroverError } from "../../errors.js";
import { type Checkout, type RemoteAddress, remoteAt, settingOf } from "../../git/checkout.js";
import { type Git, withoutCredentials } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";
import { withoutPersonalSettings } from "../../git/settings.js";
import type { Clone } from "./clone.js";
import { PinnedGit } from "./clone-git.js";
import { ensureLayout } from "./clone-layout.js";
import { gitFilesAt, isSafePath } from "./git-files.js";
import type { Source } from "./source.js";
import { ALL_TAGS } from "./tags.js";

const FETCH = ["fetch", "--progress", "--keep", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
const SILENCE_MS = 2 * 60_000;
const RETRY_AFTER_MS = 10 * 60_000;
const OUTAGE = /no answer within|resolve host|connect|timed out|hung up|early EOF|returned error: (429|5\d\d)/i;
const BARE = ["safe.bareRepository", "all"] as const;

/** A submodule of some commit. */
export interface Submodule {
  name: string;
  path: string;
  id: string;
  /** Undefined if the base has no submodule of this name, or if it is turned off. */
  source: Source | undefined;
  /** Its commit on the base. */
  baseId?: string;
}

/** Whether a commit is in its mirror now: it is, the remote lacks it, or the remote could not be asked. */
export type Presence = "fetched" | "missing" | "unknown";

type Declared = Omit<Submodule, "source"> & { url?: string; update?: string };

/** A bare repository in the clone for each submodule. Only a fetch adds to one, so others can fetch whatever it has. */
export class SubmoduleMirrors {
  private readonly oneFetch = pLimit(1);
  private readonly failedAtMs = new Map<string, number>();

  constructor(
    private readonly clone: Clone,
    private readonly checkout: Checkout,
    private readonly note: (text: string) => void,
  ) {}

  async submodulesAt(parent: Source, sha: string): Promise<Submodule[]> {
    const wanted = await declaredAt(parent.git, sha);
    if (wanted.length === 0) return [];
    const base = await parent.base();
    const trusted = base === sha ? wanted : await declaredAt(parent.git, base);
    return wanted.map(({ name, path, id }) => {
      const known = trusted.find((other) => other.name === name);
      const update = settingOf(this.checkout, `submodule.${name}.update`) ?? known?.update;
      const source = known?.url && update !== "none" ? this.mirror(parent, known.url, known.id) : undefined;
      return { name, path, id, source, baseId: known?.id };
    });
  }

  /** It throws if the project's own host is out of reach, since that passes. Any other may be closed to this machine. */
  fetch(source: Source, id: string): Promise<Presence> {
    return this.oneFetch(async () => {
      const { git, remote } = source;
      const pin = `refs/pinned/${id}`;
      if (existsSync(join(git.directory, pin))) return "fetched";
      if (performance.now() - (this.failedAtMs.get(remote.url) ?? -RETRY_AFTER_MS) < RETRY_AFTER_MS) return "unknown";
      await ensureLayout(git.directory, id.length === 64 ? "sha256" : "sha1");
      const failure = await this.reach(source, ["--prune", "origin", "+refs/heads/*:refs/remotes/origin/*", ALL_TAGS]);
      if (failure) {
        this.failedAtMs.set(remote.url, performance.now());
        this.note(`The submodule ${withoutCredentials(remote.url)} cannot be fetched, so it is left empty: ${failure}`);
        return "unknown";
      }
      // Some servers give a commit that no branch or tag leads to.
      if (!(await git.attempt(["rev-list", "--objects", "--quiet", `${id}^{commit}`, "--not", "--all"])).exitCode)
        await git.run(["update-ref", pin, id]);
      else if (await this.reach(source, ["origin", `${id}:${pin}`])) return "missing";
      return "fetched";
    });
  }

  private mirror(parent: Source, address: string, baseId: string): Source {
    const url = resolveAddress(parent.remote.url, address);
    const directory = join(this.clone.git.directory, "submodules", shortDigest(withoutCredentials(url), 16));
    const source: Source = {
      git: new PinnedGit(directory, [BARE, ...this.clone.git.settings], withoutPersonalSettings(process.env)),
      remote: reachedLike(parent.remote, url),
      // If the base's commit is gone from its remote, it vouches for no address.
      base: async () => ((await this.fetch(source, baseId)) === "fetched" ? baseId : emptyCommit(source.git)),
    };
    return source;
  }

  /** Why the fetch failed, if it did. */
  private async reach({ git, remote }: Source, args: string[]): Promise<string | undefined> {
    const online = new PinnedGit(git.directory, [BARE, ...remote.settings]);
    // As in `git submodule update`, an address may name a local path or a program only if the person allows that.
    const isLocal = hostOf(remote.url) === "" && hostOf(this.clone.url) === "";
    const options = { silenceMs: SILENCE_MS, env: { GIT_PROTOCOL_FROM_USER: isLocal ? "1" : "0" } };
    let { exitCode, stderr } = await online.attempt([...FETCH, ...args], options);
    if (exitCode !== 0 && ((await clearLocks(stderr, remote.url, git.directory)) || /lock ref/.test(stderr)))
      ({ exitCode, stderr } = await online.attempt([...FETCH, ...args], options));
    if (exitCode === 0) return undefined;
    const why = stderr.match(/^(fatal|error|ssh): .*$/gm)?.join(" ") ?? stderr.trim();
    if (!OUTAGE.test(why) || /not our ref|unadvertised/.test(stderr) || hostOf(remote.url) !== hostOf(this.clone.url))
      return why;
    const message = `Cannot reach the submodule ${withoutCredentials(remote.url)}: ${why}`;
    throw new DroverError("unavailable", message, "Check the network and the remote, then run it again.");
  }
}

/** As git does it: `../other` is beside the parent's address, which counts as a folder. */
export function resolveAddress(parent: string, address: string): string {
  const [, steps = "", rest = ""] = /^((?:\.\.?\/)*)(.*)$/s.exec(address) ?? [];
  if (!steps) return address;
  const [, start = "", path = ""] = /^(\w[\w+.-]*:\/\/[^/]*\/|[^/]*:\/?|\/)?(.*?)(?:\/\.git)?\/*$/s.exec(parent) ?? [];
  const ups = steps.split("/").filter((step) => step === "..").length;
  const names = path.split("/");
  return start + [...names.slice(0, Math.max(names.length - ups, 0)), rest].join("/");
}

/** Empty for a path. */
function hostOf(url: string): string {
  return /^(?:[\w+.-]+:\/\/(?:[^/]*@)?([^/]*)|(?:[^/:]*@)?([^/:]+):)/.exec(url)?.slice(1).join("") ?? "";
}

/** The checkout's own settings may hold a token for its host, so another host is reached with the global ones alone. */
function reachedLike(parent: RemoteAddress, url: string): RemoteAddress {
  const holds = (key: string): boolean =>
    hostOf(url) === hostOf(parent.url) ? !/^(remote|lfs)\./.test(key) : /^(url|protocol)\./.test(key);
  return remoteAt(
    url,
    parent.settings.filter(([key]) => holds(key)),
  );
}

async function emptyCommit(git: Git): Promise<string> {
  return git.run(["commit-tree", "--no-gpg-sign", "-m", "Nothing", await git.run(["mktree"], { input: "" })]);
}

/** Those that .gitmodules names and that the tree has. */
async function declaredAt(git: Git, sha: string): Promise<Declared[]> {
  if (!(await gitFilesAt(git, sha)).hasSubmodules) return [];
  const config = await git.attempt(["config", "-z", "--list", `--blob=${sha}:.gitmodules`], { mayFail: true });
  const sections = new Map<string, Record<string, string>>();
  for (const record of config.stdout.toString().split("\0")) {
    const [, name, key = "", value = ""] = /^submodule\.([^\n]+)\.(path|url|update)\n(.*)$/s.exec(record) ?? [];
    if (name && isSafePath(name)) sections.set(name, { ...sections.get(name), [key]: value });
  }
  const paths = [...sections.values()].flatMap(({ path }) => (path && isSafePath(path) ? path : []));
  if (paths.length === 0) return [];
  const listing = await git.run(["--literal-pathspecs", "ls-tree", "-r", "-z", sha, "--", ...paths]);
  const links = new Map([...listing.matchAll(/160000 commit (\w+)\t([^\0]+)\0/g)].map(([, id, path]) => [path, id]));
  return [...sections].flatMap(([name, { path = "", url, update }]) => {
    const id = links.get(path);
    return id ? [{ name, path, id, url, update }] : [];
  });
}
