import type { Config, TaskCommands } from "../../config/config.js";
import type { Policy } from "../../epic/model/policy.js";
import { proofSettingsOf } from "../../epic/model/proofs.js";
import type { Epic } from "../../epic/model/state.js";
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
  /** Where the settings are a guess: the commands of a task that was started here. No other epic is then driven. */
  readonly commandsOf?: ((epic: string) => TaskCommands | undefined) | undefined;
}

/** The setting as it holds for one epic. A guess says nothing of how an epic that is not its own was to be verified. */
export function settingFor<S extends Setting>(setting: S, epic: Epic): S {
  const { commandsOf, policy } = setting;
  if (!commandsOf) return setting;
  const commands = commandsOf(epic.id);
  if (!commands) return { ...setting, policy: { ...policy, settings: epic.settings ?? policy.settings } };
  const config = { ...setting.config, ...commands };
  const { verify, setup } = proofSettingsOf(config);
  return { ...setting, config, policy: { ...policy, settings: { ...policy.settings, verify, setup } } };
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
  setting: Setting,
  journal: Journal,
  kind: "driver" | "worker" | "observer" = "driver",
  id = setting.ports.id(),
  manifest = new OwnManifest(setting.ports.host, id, journal.epic.id, journal.epic.hasOwnLease),
): Run {
  const { ports, config, policy } = settingFor(setting, journal.epic);
  const commits = new Commits(ports, journal);
  const author = kind === "observer" ? { kind, name: ports.host.name } : { kind, run: id };
  const recorder = new (kind === "worker" ? RemoteWorkerRecorder : DriverRecorder)(author, journal, policy, commits);
  const workspaces = new Workspaces(ports, config, manifest);
  const epicBranch = new EpicBranch(recorder);
  const queue = new MergeQueue(journal, policy);
  return { ports, config, policy, id, journal, manifest, recorder, commits, workspaces, epicBranch, queue };
}
