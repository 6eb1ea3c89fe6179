import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { systemClock } from "../clock.js";
import type { Config } from "../config/config.js";
import { loadConfig } from "../config/load.js";
import { openForge } from "../forges/open.js";
import { type Checkout, findCheckout, type Remote, remoteOf, settingOf } from "../git/checkout.js";
import { withoutCredentials } from "../git/git.js";
import { readIdentity } from "../leases/identity.js";
import type { Leases } from "../leases/leases.js";
import { stateDirectory } from "../state-directory.js";
import type { Tracker } from "../trackers/contract.js";
import type { HostedTracker } from "../trackers/hosted/contract.js";
import { openHostedTracker, openTracker } from "../trackers/open.js";
import { gitForks } from "./forks/git-forks.js";
import { type Clone, openClone } from "./git/clone.js";
import { GitHistory } from "./git/history.js";
import { GitRemote } from "./git/remote.js";
import { GitWorktrees } from "./git/worktrees.js";
import { LocalHost } from "./host.js";
import { leaseStore } from "./lease-store.js";
import { notify } from "./notify.js";
import type { Ports, Progress } from "./ports.js";
import { policyOf } from "./rules/policy.js";
import type { Setting } from "./run.js";
import { localWorkers } from "./workers.js";

/** A user's repository with the real world behind each port. */
export interface Context extends Setting {
  ports: Ports & { remote: GitRemote };
  checkout: Checkout;
  clone: Clone;
  /** The project's folder in the state directory. */
  home: string;
  tracker: Tracker;
  /** The same tracker, if it is one that Drover writes to. */
  hosted: HostedTracker | undefined;
  /** The lease store, for those who must not create it. `ports.leases` does. */
  openLeases(): Promise<Leases>;
  close(): Promise<void>;
}

export interface ContextOptions {
  /** Settings that outrank drover.yaml. */
  config?: Partial<Config>;
  /** For a worker or a volunteer, who never makes the lease store. */
  guest?: boolean;
  report?(progress: Progress): void;
}

/** Sends no request, and writes only in the state directory. */
export async function openContext(directory: string, options: ContextOptions = {}): Promise<Context> {
  const checkout = await findCheckout(directory);
  const { root } = checkout;
  const written = { ...(await loadConfig(root)), ...options.config };
  const remote = remoteOf(checkout, written.remote);
  const config = { ...written, remote: remote.isCheckout ? undefined : remoteName(checkout, written.remote) };
  const home = homeOf(remote);
  const clone = await openClone(home, checkout, remote);
  const keyFile = process.env.DROVER_IDENTITY;
  const host = new LocalHost(home, keyFile ? (await readIdentity(keyFile)).agent : undefined);

  const store = leaseStore(config.leases, root, remote, !options.guest);

  const hosted = config.tracker.kind === "files" ? undefined : await openHostedTracker(config.tracker, remote.url);

  const context: Context = {
    config,
    policy: policyOf(config),
    checkout,
    clone,
    home,
    tracker: hosted ?? (await openTracker(config.tracker, root, remote.url)),
    hosted,
    ports: {
      clock: systemClock,
      id: () => randomBytes(6).toString("hex"),
      remote: new GitRemote(clone, config.heartbeat?.url),
      history: new GitHistory(clone),
      worktrees: new GitWorktrees(clone, host.runs, root, config.copy),
      workers: localWorkers(config, root, home),
      leases: store.client,
      host,
      forge: await openForge(config.forge, remote.url),
      forks: gitForks({ clone, config, root, leases: store.whole, own: options.guest ?? false }),
      notify: (escalation) => notify(config, root, escalation),
      report: options.report ?? (() => undefined),
    },
    openLeases: store.open,
    close: store.close,
  };
  if (hosted) Object.assign(context.ports, (await import("./hosted/ports.js")).hostedPorts(context, hosted));
  return context;
}

function remoteName(checkout: Checkout, name: string | undefined): string {
  if (name || settingOf(checkout, "remote.origin.url")) return name ?? "origin";
  return checkout.config.flatMap(([key]) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? [])[0] ?? "origin";
}

/** Clones of one remote share a folder, so a driver in either can clean up after the other's. */
function homeOf({ url }: Remote): string {
  const address = withoutCredentials(url);
  const name = basename(address.replace(/\/?\.git\/?$/, ""))
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40);
  const home = join(
    stateDirectory(),
    "projects",
    `${name}-${createHash("sha256").update(address).digest("hex").slice(0, 12)}`,
  );
  mkdirSync(home, { recursive: true, mode: 0o700 });
  return realpathSync(home);
}
