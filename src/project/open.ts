import { randomBytes } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { type Clone, openClone } from "../adapters/clone/clone.js";
import { GitFilters } from "../adapters/clone/filters.js";
import { gitForks } from "../adapters/clone/forks.js";
import { GitHistory } from "../adapters/clone/history.js";
import { GitInspector } from "../adapters/clone/inspector.js";
import { GitOffering } from "../adapters/clone/offering.js";
import { GitRemote } from "../adapters/clone/remote.js";
import { TwoRemotes } from "../adapters/clone/two-remotes.js";
import { GitHooks } from "../adapters/hooks/git-hooks.js";
import { LocalHost } from "../adapters/host/local-host.js";
import { LocalLanes } from "../adapters/host/local-lanes.js";
import { leaseStore } from "../adapters/lease-store.js";
import { localWorkers } from "../adapters/local-workers.js";
import { notify } from "../adapters/notify.js";
import { CheckoutTicketFiles } from "../adapters/ticket-files/ticket-files.js";
import { GitWorktrees } from "../adapters/worktree/worktrees.js";
import { reservedVariables } from "../agents/credentials.js";
import { systemClock } from "../clock.js";
import type { Config } from "../config/config.js";
import { type Guess, guessConfig, keptCommands, keptGuess } from "../config/guess.js";
import { loadConfig, readConfigFile } from "../config/load.js";
import { CONFIG_FILE, findProject, type ProjectFolder } from "../config/project-folder.js";
import { shortDigest } from "../digest.js";
import { Reserve } from "../disk.js";
import type { Progress } from "../driver/ports.js";
import { policyOf } from "../epic/model/policy.js";
import { DroverError } from "../errors.js";
import { openForge } from "../forges/open.js";
import { type RemoteAddress, remoteNameOf, remoteOf } from "../git/checkout.js";
import { committerOf } from "../git/committer.js";
import { withoutCredentials } from "../git/git.js";
import { watched } from "../git/silence.js";
import { openWorkRemote } from "../git/work-remote.js";
import { realRemote } from "../hosting/real-remote.js";
import { findIdentity } from "../leases/kept-identity.js";
import { absoluteUrl } from "../leases/stores/git/location.js";
import { projectDirectory, stateDirectory } from "../state-directory.js";
import { openHostedTracker, openTracker } from "../trackers/open.js";
import type { Context } from "./context.js";
import { openContents } from "./open-contents.js";
import { refuseStrandedEpics } from "./work-remote.js";

export interface ContextOptions {
  /** Settings that outrank drover.yaml. */
  config?: Partial<Config>;
  /** For a remote worker or a volunteer, who never creates the lease store. */
  guest?: boolean;
  /** A volunteer's fork. */
  fork?: string | undefined;
  /** Where there is no drover.yaml: works out the settings afresh, as `init` does. */
  guessConfig?: boolean | undefined;
  /** With `guessConfig`: the command that must pass, in place of the one that is found. */
  verify?: string | undefined;
  report?(progress: Progress): void;
}

/** Sends no request, and writes only in the state directory, and in the repository of `workRemote: local`. */
export async function openContext(start: string, options: ContextOptions = {}): Promise<Context> {
  const project = await findProject(start);
  const { checkout, folder, directory } = project;
  const { root } = checkout;
  const guess = await guessFor(project, options);
  const written = { ...(await loadConfig(root, folder, guess?.settings)), ...options.config };
  const remote = remoteOf(checkout, written.remote);
  const work = await openWorkRemote(checkout, remote, written.workRemote);
  const config = {
    ...written,
    remote: remote.isCheckout ? undefined : remoteNameOf(checkout, written.remote),
    workRemote: work && written.workRemote,
  };
  refuseStrandedEpics(checkout, remote, work ?? remote, (place) => homeOf(place, folder));
  const home = homeOf(work ?? remote, folder);
  const report = options.report ?? (() => undefined);
  new Reserve(home).tend();
  const committer = committerOf(checkout.config, config.commit);
  const clone = await openClone(home, checkout, remote, (text) => report({ type: "note", text }), committer, work);
  const contents = openContents({ clone, checkout, remote, work, remoteName: config.remote, context: () => context });
  const fork = options.fork && absoluteUrl(options.fork, root);
  const at = { directory, remote: work ?? remote, committer, fork };
  const place = { ...at, identity: await findIdentity(config.leases, at) };
  const host = new LocalHost(home, place.identity?.agent);

  const branchesAt = (via: Clone, address: RemoteAddress): GitRemote =>
    new GitRemote(via, config.heartbeat?.url, (moves) => contents.sendAhead(address, moves));
  const team = branchesAt(clone, contents.project.remote);
  const own = clone.work && work && branchesAt(clone.work, work);
  const store = leaseStore(config.leases, place, !options.guest);

  const isHosted = config.tracker.kind !== "files" || config.forge.kind !== "git";
  const remoteUrl = isHosted ? await realRemote(remote.url, checkout.config, process.env.GIT_SSH_COMMAND) : remote.url;
  const hosted = config.tracker.kind === "files" ? undefined : await openHostedTracker(config.tracker, remoteUrl);
  const forge = await openForge(config.forge, remoteUrl);

  const workers = localWorkers(config, root, home, clone.git);
  const context: Context = {
    config,
    policy: policyOf(config, checkout.root),
    guess,
    commandsOf: guess && ((task) => keptCommands(checkout, task)),
    isVerifyGiven: !!options.verify?.trim(),
    checkout,
    clone,
    home,
    tracker: hosted ?? (await openTracker(config.tracker, root, remoteUrl)),
    hosted,
    forge,
    ports: {
      folder,
      clock: systemClock,
      random: Math.random,
      id: () => randomBytes(6).toString("hex"),
      remote: own ? new TwoRemotes(team, own, host, config.base) : team,
      offering: new GitOffering(clone, team),
      history: new GitHistory(clone),
      filters: new GitFilters(clone, checkout),
      inspector: new GitInspector(clone, root, config.copy, reservedVariables(config)),
      worktrees: new GitWorktrees(clone, host.runs, root, config.copy, contents),
      lanes: new LocalLanes(host.runs, join(stateDirectory(), "lanes")),
      workers,
      hooks: config.commit.hooks ? new GitHooks(clone, checkout, folder, workers) : undefined,
      leases: store.client,
      host,
      forge,
      ticketFiles: hosted ? undefined : new CheckoutTicketFiles(root, home, systemClock),
      watched,
      forks: gitForks({ clone, config, root, store: place, leases: store.whole, own: options.guest ?? false }),
      notify: (escalation) => notify(config, directory, escalation),
      report,
    },
    store: place,
    openLeases: store.open,
    close: store.close,
  };
  if (hosted) Object.assign(context.ports, (await import("./open-board.js")).hostedPorts(context, hosted));
  return context;
}

async function guessFor(project: ProjectFolder, options: ContextOptions): Promise<Guess | undefined> {
  if (readConfigFile(project.directory) === undefined) {
    if (!options.guessConfig) return keptGuess(project.checkout);
    return guessConfig(project, options.verify, (await import("./read-habits.js")).readHabits);
  }
  if (options.verify === undefined) return undefined;
  throw new DroverError("usage", `--verify is for a project with no ${CONFIG_FILE}.`, 'Set "verify" in that file.');
}

/**
 * Clones of one remote share a folder, so a driver in either can clean up after the other's. Each project of a monorepo
 * has its own, so it never sees another's runs.
 */
function homeOf({ url }: RemoteAddress, folder: string | undefined): string {
  const address = withoutCredentials(url);
  const name = basename(address.replace(/\/?\.git\/?$/, ""))
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40);
  const home = projectDirectory(`${name}-${shortDigest(folder ? `${address}\0${folder}` : address, 12)}`);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  return realpathSync(home);
}
