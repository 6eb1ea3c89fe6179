import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type NewKey, withKeys } from "../../config/add-keys.js";
import type { Config } from "../../config/config.js";
import { initialise } from "../../config/init.js";
import { readConfigFile } from "../../config/load.js";
import { CONFIG_FILE, findProject } from "../../config/project-folder.js";
import { FOR_VOLUNTEERS } from "../../epic/rules/drive-flags.js";
import { driveLine } from "../../epic/views/drive-command.js";
import { DroverError, messageOf } from "../../errors.js";
import { remoteNames } from "../../git/checkout.js";
import { withoutCredentials } from "../../git/git.js";
import { LOCAL } from "../../git/work-remote.js";
import { isGitHubHost } from "../../hosting/github-address.js";
import { partsOfRemote } from "../../hosting/remote-parts.js";
import { epicsIn } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import { isSignedLog, takesSignatures } from "../../leases/addresses.js";
import { isOutsideGit } from "../../leases/evidence/auditability.js";
import { standingOf } from "../../leases/rules/policy.js";
import { commandLine } from "../../words.js";
import { checkSandbox } from "../../workers/sandbox.js";
import type { Context } from "../context.js";
import { fetchBase } from "../one-off-worker.js";
import { openContext } from "../open.js";
import { readHabits } from "../read-habits.js";
import { refuseOwnWorker } from "../require-person.js";
import { type Shared, shareConfig } from "./shared-config.js";
import { type PreparedStore, prepareStore } from "./store.js";
import { type Volunteer, volunteerFrom, volunteersOn } from "./volunteers.js";
import { type Workflow, writeWorkflows } from "./workflows.js";

interface SwarmRequest {
  /** Each is `URL` or `NAME=URL`. */
  volunteers: string[];
  /** Volunteers take leases, through a signed log on the project's remote. */
  log?: boolean | undefined;
  /** For a project with no drover.yaml yet. */
  verify?: string | undefined;
}

export interface Swarm {
  /** What `init` wrote, if there was no drover.yaml. Paths are from the project's folder. */
  written: string[];
  /** The keys that were added to drover.yaml, such as `sandbox: bubblewrap`. */
  added: string[];
  store: { address: string; isNew: boolean };
  key: NonNullable<PreparedStore["key"]> | null;
  shared: Shared;
  workflows: Workflow[];
  volunteers: (Volunteer & { command: string })[];
  warnings: string[];
  /** The epics in ticket files that are not signed off. Null with a hosted tracker, which is not asked. */
  unsigned: string[] | null;
  driveCommand: string;
}

/** Sets the project up for volunteers. It adds what is missing, and changes nothing that is there. */
export async function initSwarm(start: string, request: SwarmRequest): Promise<Swarm> {
  const project = await findProject(start);
  const isNew = readConfigFile(project.directory) === undefined;
  const { written, detected } = isNew ? await initialise(project, request.verify, readHabits) : { written: [] };
  if (detected && !detected.verify) {
    const message = `Wrote ${CONFIG_FILE}, but found no command that runs your tests.`;
    throw new DroverError("usage", message, 'Set "verify" in that file, and run this again.');
  }
  const context = await openContext(start);
  try {
    refuseOwnWorker(context, "list volunteers");
    if (request.verify?.trim() && request.verify.trim() !== context.config.verify) {
      const message = `${CONFIG_FILE} has another "verify", which is never overwritten.`;
      throw new DroverError("usage", message, "Change it in that file, or leave --verify out.");
    }
    return { written, ...(await setUp(context, request)) };
  } finally {
    await context.close();
  }
}

async function setUp(context: Context, request: SwarmRequest): Promise<Omit<Swarm, "written">> {
  const { config, checkout, clone, ports } = context;
  refuseUnreachable(context);
  const named = request.volunteers.map((given) => volunteerFrom(given, process.cwd(), clone.url));
  const leases = request.log && !isSignedLog(config.leases) ? "log" : config.leases;
  const keys = missingKeys(config, leases);
  const file = join(context.store.directory, CONFIG_FILE);
  const yaml = withKeys(readFileSync(file, "utf8"), keys);
  await demandSandbox(config);
  const tips = await ports.remote.tips();
  const { base } = await fetchBase(context, tips);

  // The file names a store only once that is ready.
  const store = await prepareStore(context, leases, named);
  if (keys.length > 0) writeFileSync(file, yaml);
  const shared = await shareConfig(context, yaml, base, tips);
  const isOnGitHub = config.forge.kind === "github" || isGitHubHost(partsOfRemote(clone.url)?.host);
  // With a work remote, the forge has neither the store nor volunteers' pull requests.
  const workflows = isOnGitHub && !config.workRemote ? writeWorkflows(checkout.root, { ...config, leases }) : [];
  const isDefault = shared.branch === (await ports.remote.defaultBranch());
  return {
    added: keys.map(({ path, value }) => `${path.join(".")}: ${value}`),
    store: { address: withoutCredentials(leases), isNew: !store.before },
    key: store.key ?? null,
    shared,
    workflows,
    volunteers: volunteersOn(store.after.roster).map((volunteer) => ({
      ...volunteer,
      command: volunteerCommand(context, isDefault ? undefined : shared.branch, volunteer.fork),
    })),
    warnings: [
      ...warningsOf(config, leases, store, shared),
      ...barred(store, named),
      ...(await unreachableForks(context, named)),
    ],
    unsigned: await unsignedEpics(context, tips),
    driveCommand: driveLine(FOR_VOLUNTEERS),
  };
}

/** A half-written epic is for `signoff` to report. */
async function unsignedEpics({ hosted, tracker }: Context, tips: Tips): Promise<string[] | null> {
  const drafts = hosted ? null : await tracker.epics().catch(() => null);
  return drafts?.filter((id) => !epicsIn(tips).includes(id)) ?? null;
}

function refuseUnreachable({ config: { remote, workRemote }, checkout }: Context): void {
  if (!remote) {
    const hint = "Push it to a remote that volunteers can read: git remote add origin URL";
    throw new DroverError("usage", "This repository has no remote, so nobody can fork it.", hint);
  }
  if (workRemote && [LOCAL, ...remoteNames(checkout)].includes(workRemote)) {
    const message = `${CONFIG_FILE} has "workRemote: ${workRemote}", which a volunteer's clone would not have.`;
    throw new DroverError("usage", message, "Set it to the URL of a repository that volunteers can read.");
  }
}

function missingKeys(config: Config, leases: string): NewKey[] {
  const keys: [isMissing: boolean, ...key: [NewKey["path"], string, string]][] = [
    [!config.sandbox, ["sandbox"], "bubblewrap", "Confines agents, setup and verify. A fork's code runs only in it."],
    [leases !== config.leases, ["leases"], leases, "The signed log on this remote, which gives volunteers leases."],
    [
      takesSignatures(leases) && config.forks.enrol === undefined,
      ["forks", "enrol"],
      "true",
      "The driver takes each listed volunteer's public key from their fork.",
    ],
    [
      isOutsideGit(leases) && config.evidence === undefined,
      ["evidence"],
      "git",
      "The lease store is outside git, so its history is exported to the branch drover/evidence.",
    ],
  ];
  return keys.flatMap(([isMissing, path, value, comment]) => (isMissing ? { path, value, comment } : []));
}

async function demandSandbox({ sandbox = "bubblewrap" }: Config): Promise<void> {
  const check = await checkSandbox(sandbox);
  if (check.ok) return;
  const hint = `A fork's code runs only in a sandbox. Make it start, or set "sandbox" in ${CONFIG_FILE} to another command prefix. Then run this again.`;
  throw new DroverError("failure", check.reason, hint);
}

function volunteerCommand({ clone, config }: Context, branch: string | undefined, fork: string): string {
  const parts = partsOfRemote(clone.url);
  // Anyone can clone a public repository by https, with no key.
  const url = isGitHubHost(parts?.host) ? `https://github.com/${parts?.path}.git` : withoutCredentials(clone.url);
  const folder = /[^/:]*$/.exec(url.replace(/\/*(\.git)?\/*$/, ""))?.[0] ?? "";
  const origin = config.remote && config.remote !== "origin" ? ["--origin", config.remote] : [];
  return [
    commandLine("git", "clone", ...origin, ...(branch ? ["--branch", branch] : []), url),
    commandLine("drover", "-C", join(folder, config.folder ?? ""), "work", "--fork", fork),
  ].join(" && ");
}

function warningsOf(config: Config, leases: string, { before, after }: PreparedStore, shared: Shared): string[] {
  const warnings: [applies: boolean, text: string][] = [
    [
      !config.sandbox,
      "The sandbox hides your home, and your agent's login with it. Give the agent a key, such as ANTHROPIC_API_KEY. `drover doctor` tries it.",
    ],
    [
      before?.roster === null && after.roster !== null,
      "The store now has a roster. Agents of your own that use `drover lease` need an entry: drover lease roster add",
    ],
    [
      takesSignatures(leases) && config.forks.enrol === false,
      `"forks.enrol" is false, so list each volunteer's public key yourself: drover lease roster set`,
    ],
    [!shared.hasConfig, `Volunteers need this ${CONFIG_FILE}. Commit it, and push it to ${shared.branch}.`],
    [after.paused, "The store is paused, so no fork's work is admitted. Run: drover lease resume"],
  ];
  return warnings.flatMap(([applies, text]) => (applies ? text : []));
}

function barred({ after }: PreparedStore, volunteers: Volunteer[]): string[] {
  return volunteers.flatMap(({ name }) => {
    const standing = standingOf(after, { owner: name });
    const remedy = "Their work is not taken until you change that with `drover lease roster`.";
    return standing && "outcome" in standing ? `${standing.detail} ${remedy}` : [];
  });
}

/** A fork may not be made yet, so one that is out of reach is listed all the same. */
async function unreachableForks({ ports }: Context, volunteers: Volunteer[]): Promise<string[]> {
  const faults = volunteers.map(({ name, fork }) =>
    ports.forks?.branches(fork, "drover/trial/").then(
      () => [],
      (error: unknown) => [`The driver will find no work of ${name} until it can read their fork. ${messageOf(error)}`],
    ),
  );
  return (await Promise.all(faults)).flatMap((fault) => fault ?? []);
}
