import { asDiskFull } from "../../src/disk.js";
import type { Ports, Worktree } from "../../src/driver/ports.js";
import { journalBranch, short } from "../../src/epic/model/names.js";
import { isOver } from "../../src/epic/model/state.js";
import { DroverError } from "../../src/errors.js";
import { type Commit, changedPaths, contains, MARKER, type Tree, treeId } from "./git.js";
import { inspectorOf } from "./inspector.js";
import { type Process, SIMULATED } from "./process.js";
import type { World } from "./world.js";

/** The world as one process sees it. */
export function portsOf(world: World, process: Process): Ports {
  const { git, remote, referee, forge, leases } = world;
  const { host } = process;

  function find(name: string): Commit | undefined {
    const commit = git.find(name.replace("^", ""));
    if (!commit || !host.has(commit)) return undefined;
    return name.endsWith("^") ? commit.parents[0] : commit;
  }
  function get(name: string): Commit {
    const commit = find(name);
    if (commit) return commit;
    // A remote worker may give up on a commit that a person took away under it. A driver must see it through.
    const excused = ["work", "volunteer"].includes(process.command) && world.people.tookAway(git.get(name));
    throw new DroverError("failure", `The clone on ${host.name} lacks ${short(name)}${excused ? SIMULATED : ""}.`, "");
  }
  const commit = (tree: Tree, parents: string[], message: string) =>
    host.receive(git.commit(tree, parents.map(get), message, "drover"));

  /** Puts the commit's files at the path, or nothing. */
  function checkOut(path: string, sha?: string): void {
    const old = host.folders.get(path);
    const commit = sha === undefined ? undefined : get(sha);
    // The janitor commits a dead run's work, and checks that commit out.
    const edited = !!old?.edited && process.command === "janitor" && commit?.tree === old.files;
    if (old?.edited && !edited) referee.discarded(old.files, `${path} on ${host.name}`);
    if (commit) host.folders.set(path, { commit, files: commit.tree, edited, warmth: old?.warmth });
    else host.folders.delete(path);
  }
  function folderAt(path: string) {
    const folder = host.folders.get(path);
    if (!folder) throw new DroverError("failure", `The worktree ${path} is gone.`, "");
    return folder;
  }
  /** A `checkOut` by git, in a worktree that is there. */
  function reset(path: string, sha: string): void {
    referee.forks.entered(host.folders.get(path));
    checkOut(path, sha);
  }
  function useDisk(): void {
    if (world.strikes("fullDisk")) throw new DroverError("failure", `The disk is full ${SIMULATED}.`, "");
  }
  const worktreeAt = (path: string): Worktree => ({
    path,
    renew: (sha) =>
      process.local(() => {
        useDisk();
        reset(path, sha);
        folderAt(path).warmth = undefined;
      }),
    keepSetup: (warmth) => process.local(() => void Object.assign(folderAt(path), { warmth: JSON.stringify(warmth) })),
    rewarm: (sha, warmth) =>
      process.local(() => {
        reset(path, sha);
        return folderAt(path).warmth === JSON.stringify(warmth);
      }),
    reset: (sha) => process.local(() => reset(path, sha)),
    adoptSetup: (sha) => process.local(() => reset(path, sha)),
    read: (file) => process.local(() => folderAt(path).files[file]),
    provide: (file, text) =>
      process.local(() => {
        if (text !== null) folderAt(path).files = { ...folderAt(path).files, [file]: text };
      }),
    ownCommits: async () => [],
    capture: (start, message) =>
      process.local(() => {
        useDisk();
        const { files } = folderAt(path);
        referee.forks.entered(folderAt(path));
        const head = changedPaths(files, get(start).tree).length > 0 ? commit(files, [start], message) : start;
        return { head, leftOut: [] };
      }),
  });

  return {
    clock: process.clock,
    id: () => world.newId(),
    random: world.jitter,
    remote: {
      tips: () => process.request("remote", () => new Map(remote.tips)),
      fetch: (prefixes) =>
        process.request("remote", () => {
          for (const [branch, sha] of remote.tips)
            if (prefixes.some((prefix) => branch.startsWith(prefix))) host.receive(git.get(sha));
        }),
      fetchJournal: (epic) => process.request("remote", () => remote.tips.get(journalBranch(epic)) ?? null),
      async entries(_epic, tip, after) {
        const entries = await process.request("remote", () => remote.entries(tip, after));
        for (const { events } of entries ?? []) process.read.push(...events);
        return entries;
      },
      seal: (entry, parent) => process.local(() => remote.seal(entry, parent)),
      async push(moves) {
        if (process.command === "volunteer") world.fail("A volunteer pushed to the project's remote.");
        if (moves.some(({ branch }) => world.team.has(branch))) world.fail("Work was pushed to the team's remote.");
        for (const { to } of moves) if (to && git.find(to)) get(to);
        return process.request("remote", () => remote.push(moves, process.name), true);
      },
      beat: (heartbeat) =>
        process.request("remote", () => {
          remote.heartbeat = heartbeat;
        }),
    },
    // The world has no git filters.
    filters: { againstCommits: async () => undefined, againstFile: async () => undefined },
    history: {
      has: (sha) => process.local(() => find(sha) !== undefined),
      commonAncestor: (a, b) => process.local(() => find(a) && find(b) && git.commonAncestor(get(a), get(b)).sha),
      since: (from, to) =>
        process.local(() =>
          git.since(get(from), get(to)).map(({ sha, parents, ticket, by, message }) => ({
            sha,
            ticket,
            epic: /^Drover-Epic: (.+)$/m.exec(message)?.[1] ?? null,
            author: by,
            reverts: /^This reverts commit (\w+)/m.exec(message)?.slice(1) ?? [],
            parents: parents.map((parent) => parent.sha),
          })),
        ),
      between: (from, to) => process.local(() => git.between(get(from), get(to)).map(({ sha }) => sha)),
      changedPaths: (a, b) => process.local(() => changedPaths(get(a).tree, get(b).tree)),
      differ: (a, b) => process.local(() => changedPaths(get(a).tree, get(b).tree).length > 0),
      treeOf: (sha) => process.local(() => treeId(get(sha).tree)),
      diff: (from, to) => process.local(() => changedPaths(get(from).tree, get(to).tree).join("\n")),
      merge: (ours, theirs, message) =>
        process.local(() => {
          const { tree, conflicts } = git.merge(get(ours), get(theirs));
          return { sha: commit(tree, [ours, theirs], message), conflicts };
        }),
      landing: (head, base) =>
        process.local(() => {
          if (contains(get(base), get(head))) return "landed";
          const { tree, conflicts } = git.merge(get(base), get(head));
          if (conflicts.length > 0) return "conflicts";
          return changedPaths(tree, get(base).tree).length > 0 ? "open" : "landed";
        }),
      commit: (treeOf, parents, message) => process.local(() => commit(get(treeOf).tree, parents, message)),
      commitFile: (parent, path, text, message) =>
        process.local(() => commit({ ...get(parent).tree, [path]: text }, [parent], message)),
      withMarkers: (sha, files) => process.local(() => files.filter((file) => MARKER.test(get(sha).tree[file] ?? ""))),
      keep: (name, sha) =>
        process.local(() => {
          referee.kept(get(sha));
          return `refs/kept/${name}`;
        }),
    },
    inspector: inspectorOf(git, process, { get, commit }),
    offering: world.team.portFor(process, get),
    worktrees: {
      create: (run, name, sha) =>
        process.local(() => {
          useDisk();
          checkOut(`${run}/${name}`, sha);
          return worktreeAt(`${run}/${name}`);
        }),
      find: (run, name) => (host.folders.has(`${run}/${name}`) ? worktreeAt(`${run}/${name}`) : undefined),
      remove: (run, name) => process.local(() => checkOut(`${run}/${name}`)),
      rename: (run, from, to) =>
        process.local(() => {
          const folder = host.folders.get(`${run}/${from}`);
          for (const name of [from, to]) checkOut(`${run}/${name}`);
          if (folder) host.folders.set(`${run}/${to}`, { ...folder, edited: false });
        }),
      setupInputs: (sha, globs) => process.local(() => JSON.stringify(globs.map((path) => get(sha).tree[path]))),
      // No worktree of the world outlives its run.
      claim: async () => undefined,
      release: async () => undefined,
      emptyPools: async () => 0,
    },
    lanes: {
      take: (run, worktree) =>
        process.local(() => {
          const taken = new Set([...host.lanes.values()].map((lane) => lane.number));
          let number = 0;
          while (taken.has(number)) number++;
          const lane = { worktree, number, port: 21_000 + 10 * number };
          host.lanes.set(`${run}/${worktree}`, lane);
          return lane;
        }),
      save: (run, lane) => void (process.survives() && host.lanes.set(`${run}/${lane.worktree}`, lane)),
      share: (run, lane, worktree) =>
        void (process.survives() && host.lanes.set(`${run}/${worktree}`, { ...lane, worktree })),
      heldBy: (run) => [...host.lanes].flatMap(([path, lane]) => (path.startsWith(`${run}/`) ? [lane] : [])),
      free: (run, worktree) => void (process.alive && host.lanes.delete(`${run}/${worktree}`)),
      leave: () => undefined,
      async cleaningUp(run, work) {
        while (host.cleaners.get(run)?.alive) await process.clock.sleep(1000);
        host.cleaners.set(run, process);
        await work().finally(() => process.alive && host.cleaners.delete(run));
      },
    },
    workers: world.workers.portFor(process),
    leases: {
      storeId: () => process.request("leases", () => leases.storeId()),
      acquire: (request) =>
        process.request("leases", async () => {
          if (process.command === "janitor") world.fail("The janitor asked for a lease.");
          const answer = await leases.acquire(request);
          if (answer.outcome === "granted") referee.granted(answer.lease);
          return answer;
        }),
      renew: (request) => process.request("leases", () => leases.renew(request)),
      release: (request) => process.request("leases", () => leases.release(request)),
      inspect: (unit) => process.request("leases", () => leases.inspect(unit)),
      list: (filter) => process.request("leases", () => leases.list(filter)),
    },
    host: {
      name: host.name,
      ...(process.command === "volunteer" && { agent: host.name }),
      asDiskFull,
      memoryBytes: () => process.memoryBytes,
      saveManifest(manifest) {
        if (process.survives()) host.manifests.set(manifest.run, { manifest: { ...manifest }, process });
      },
      manifests: () =>
        [...host.manifests.values()].map((of) => ({
          ...of.manifest,
          dead: of.manifest.abandoned || !of.process.alive,
        })),
      forget: (run) =>
        process.local(() => {
          for (const path of host.folders.keys()) if (path.startsWith(`${run}/`)) checkOut(path);
          for (const path of host.lanes.keys()) if (path.startsWith(`${run}/`)) host.lanes.delete(path);
          host.manifests.delete(run);
        }),
      unmergedEpics: () => [...host.snapshots].filter(([, { epic }]) => !isOver(epic)).map(([id]) => id),
      loadFold: (epic) => copy(host.snapshots.get(epic)),
      saveFold(snapshot) {
        if (process.survives()) host.snapshots.set(snapshot.epic.id, copy(snapshot));
      },
      firstTime: (key) => process.survives() && !host.told.has(key) && Boolean(host.told.add(key)),
    },
    forge: world.config.forge.kind === "git" ? undefined : forge.portFor(process),
    forks: world.forks.owners.length > 0 ? world.forks.portFor(process, get) : undefined,
    notify: (escalation) =>
      process.local(() => {
        if (world.strikes("unsent")) throw new Error(`The webhook does not answer ${SIMULATED}.`);
        world.escalations.push(escalation);
        world.note(process.name, `escalates: ${escalation.why}`, `escalation ${escalation.kind}`);
      }),
    report(progress) {
      if (progress.type === "entry" && process.command === "volunteer") referee.forks.wrotePrivately(progress.entry);
      if (progress.type === "note" && process.alive) world.note(process.name, `says: ${progress.text}`);
    },
  };
}

/** Several times faster than `structuredClone`, which was most of a seed's time. */
function copy<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  if (value instanceof Set) return new Set(value) as T;
  if (value instanceof Map) return new Map([...value].map(([key, inner]) => [key, copy(inner)])) as T;
  const twin = { ...value };
  for (const key in twin) if (typeof twin[key] === "object") twin[key] = copy(twin[key]);
  return twin;
}
