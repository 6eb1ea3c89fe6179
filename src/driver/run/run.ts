import type { Config } from "../../config/config.js";
import type { Policy } from "../../epic/model/policy.js";
import type { Journal } from "../../journal/journal.js";
import type { Ports } from "../ports.js";
import { Commits } from "./commits.js";
import { EpicBranch } from "./epic-branch.js";
import { MergeQueue } from "./merge-queue.js";
import { OwnManifest } from "./own-manifest.js";
import { DriverRecorder, type Recorder, RemoteWorkerRecorder } from "./recorder.js";
import { Workspaces } from "./workspaces.js";

/** What every part of the driver works with. */
export interface Setting {
  readonly ports: Ports;
  readonly config: Config;
  readonly policy: Policy;
}

/** One driver or remote worker, from its start to its exit. All that changes during it belongs to one of its parts. */
export interface Run extends Setting {
  readonly id: string;
  readonly journal: Journal;
  readonly manifest: OwnManifest;
  readonly recorder: Recorder;
  readonly commits: Commits;
  readonly workspaces: Workspaces;
  readonly epicBranch: EpicBranch;
  readonly queue: MergeQueue;
}

/** `kind` is who writes the journal. An `observer` has no lease, and only cleans up. */
export function newRun(
  { ports, config, policy }: Setting,
  journal: Journal,
  kind: "driver" | "worker" | "observer" = "driver",
  id = ports.id(),
  manifest = new OwnManifest(ports.host, id, journal.epic.id, journal.epic.hasOwnLease),
): Run {
  const commits = new Commits(ports, journal);
  const author = kind === "observer" ? { kind, name: ports.host.name } : { kind, run: id };
  const recorder = new (kind === "worker" ? RemoteWorkerRecorder : DriverRecorder)(author, journal, policy, commits);
  const workspaces = new Workspaces(ports, config, manifest);
  const epicBranch = new EpicBranch(recorder);
  const queue = new MergeQueue(journal, policy);
  return { ports, config, policy, id, journal, manifest, recorder, commits, workspaces, epicBranch, queue };
}
