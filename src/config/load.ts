import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { AGENT_KINDS } from "../agents/kinds.js";
import { ROLES, type Role } from "../agents/roles.js";
import { DroverError } from "../errors.js";
import { fromTop, globFromTop } from "../project-paths.js";
import type { AgentConfig, Config } from "./config.js";
import { CONFIG_FILE } from "./project-folder.js";
import { readOverrides } from "./prompt-overrides.js";
import { type ConfigFile, configSchema, configSchemaIn, forkSettingsSchema, leaseSettingsSchema } from "./schema.js";
import { readTextFile } from "./text-file.js";
import { MAX_YAML_KIB, parseYaml } from "./yaml.js";

/**
 * The drover.yaml in `folder` of the repository at `top`, or the `settings` that stand in for it. The paths that it names
 * come back from the top, unless absolute.
 */
export async function loadConfig(top: string, folder?: string, settings?: object): Promise<Config> {
  const root = join(top, folder ?? "");
  const yaml = settings ? JSON.stringify(settings) : readConfigFile(root);
  if (yaml === undefined) throw noConfigFile(root);
  const file = parseYaml(yaml, folder ? configSchemaIn(folder) : configSchema, fromTop(folder, CONFIG_FILE));
  const {
    version,
    agent,
    models,
    fallback,
    driverTtl,
    stallAfter,
    stepTimeout,
    outageLimit,
    pollEvery,
    maxMemory,
    baseEvery,
    ...rest
  } = file;
  const { notify, sandbox } = file;
  const config: Config = {
    ...rest,
    ...(folder && { workRemote: rootedRemote(file.workRemote, root) }),
    ...(folder && pathsFromTop(folder, file)),
    roles: Object.fromEntries(ROLES.map((role) => [role, castingOf(role, file, root)])) as Config["roles"],
    ...(fallback && { fallback: fallback.map((own) => fallbackOf(own, file, root)) }),
    leases: rootedAddress(file.leases, root),
    driverTtlMs: driverTtl,
    stallAfterMs: stallAfter,
    stepTimeoutMs: stepTimeout,
    outageLimitMs: outageLimit,
    pollEveryMs: pollEvery,
    maxMemoryBytes: maxMemory,
    ...(baseEvery && { baseEveryMs: baseEvery }),
    ...(notify?.command && { notify: { ...notify, command: rootedCommand(notify.command, root) } }),
    ...(Array.isArray(sandbox) && { sandbox: rootedCommand(sandbox, root) }),
  };
  checkBudget(config);
  // A fault in a prompt is refused now, and not hours into a run.
  readOverrides(resolve(top, config.prompts));
  return config;
}

export function noConfigFile(root: string): DroverError {
  return new DroverError("usage", `${root} has no ${CONFIG_FILE}.`, 'Run "drover init" to write one.');
}

/** All that the lease commands need. It asks for no `verify`, and no file. */
export async function loadLeaseSettings(
  root: string,
): Promise<Pick<Config, "leases" | "evidence" | "remote" | "workRemote" | "commit">> {
  const file = parseYaml(readConfigFile(root) ?? "", leaseSettingsSchema, CONFIG_FILE);
  return {
    leases: rootedAddress(file.leases, root),
    evidence: file.evidence?.replace(/^git\+([^#:]+)(?=#|$)/, (_, path: string) => `git+${resolve(root, path)}`),
    remote: file.remote,
    workRemote: rootedRemote(file.workRemote, root),
    commit: file.commit,
  };
}

/** All that the `forks` commands need. `root` is the project's directory, and `folder` is its path from the top. */
export async function loadForkSettings(
  root: string,
  folder?: string,
): Promise<Pick<Config, "forge" | "forks" | "remote">> {
  const { forge, forks, remote } = parseYaml(readConfigFile(root) ?? "", forkSettingsSchema, CONFIG_FILE);
  return {
    forge,
    forks: { ...forks, allowedPaths: forks.allowedPaths.map((glob) => globFromTop(folder, glob)) },
    remote,
  };
}

export function readConfigFile(root: string): string | undefined {
  const yaml = readTextFile(join(root, CONFIG_FILE), CONFIG_FILE, MAX_YAML_KIB);
  if (yaml === undefined && existsSync(join(root, "drover.yml"))) {
    throw new DroverError("usage", `${root} has drover.yml, which Drover does not read.`, "Rename it to drover.yaml.");
  }
  return yaml;
}

/** A remote that is given as a relative path counts from the project's folder. */
function rootedRemote(remote: string | undefined, root: string): string | undefined {
  return remote && /^\.\.?\//.test(remote) ? resolve(root, remote) : remote;
}

function pathsFromTop(folder: string, file: ConfigFile): Partial<Config> {
  const { tracker, forks } = file;
  const path = (given: string): string => fromTop(folder, given);
  const glob = (given: string): string => globFromTop(folder, given);
  return {
    folder,
    tracker: tracker.kind === "files" ? { ...tracker, dir: path(tracker.dir) } : tracker,
    prompts: path(file.prompts),
    artifacts: path(file.artifacts),
    copy: file.copy.map(path),
    checks: file.checks?.map((check) => ({ ...check, when: check.when?.map(glob) })),
    setupWhen: file.setupWhen?.map(glob),
    protect: file.protect.map(glob),
    tests: file.tests?.map(glob),
    forks: { ...forks, allowedPaths: forks.allowedPaths.map(glob) },
  };
}

function castingOf(role: Role, file: ConfigFile, root: string): Config["roles"][Role] {
  const own = file.roles?.[role];
  const chosen = own?.agent ?? file.agent;
  // One maker's model names mean nothing to another's agent; but who pays must not change unasked.
  const isOtherProgram = chosen.kind === "acp" && chosen.run.join(" ") !== file.agent.run?.join(" ");
  const shared =
    chosen.kind === file.agent.kind && !isOtherProgram ? { ...file.agent, models: file.models } : undefined;
  const agent = {
    ...shared,
    ...chosen,
    models: { ...AGENT_KINDS[chosen.kind].models, ...shared?.models, ...own?.models },
  };
  if (agent.run) agent.run = rootedCommand(agent.run, root);
  return own?.tier ? { agent, tier: own.tier } : { agent };
}

/** A fallback is there to be another account, so it takes nothing from the main agent but the names of its models. */
function fallbackOf(own: NonNullable<ConfigFile["fallback"]>[number], file: ConfigFile, root: string): AgentConfig {
  const shared = own.kind === file.agent.kind && own.kind !== "acp" ? file.models : undefined;
  const agent = { ...own, models: { ...AGENT_KINDS[own.kind].models, ...shared, ...own.models } };
  if (agent.run) agent.run = rootedCommand(agent.run, root);
  return agent;
}

/** Commands start in a worktree, where a relative path would name a file of the ticket's branch, or none. */
function rootedCommand(words: string[], root: string): string[] {
  return words.map((word, index) => {
    const isPath = index === 0 ? word.includes("/") : /^\.\.?\/./.test(word) || namesFile(word, root);
    return isPath ? resolve(root, word) : word;
  });
}

function namesFile(word: string, root: string): boolean {
  const path = resolve(root, word);
  return /[./]/.test(word) && existsSync(path) && statSync(path).isFile();
}

function rootedAddress(address: string, root: string): string {
  return address.replace(/^sqlite:(?![/:])(.+)/, (_, path: string) => `sqlite:${resolve(root, path)}`);
}

function checkBudget({ budget, roles, fallback = [] }: Config): void {
  const uses = [
    ...ROLES.map((role) => ({ agent: roles[role].agent, use: `the role ${role} runs on` })),
    ...fallback.map((agent) => ({ agent, use: '"fallback" lists' })),
  ];
  const unpriced = uses.find(({ agent }) => AGENT_KINDS[agent.kind].reportsCost === "never");
  if (budget.usd === undefined || !unpriced) return;
  const { name } = AGENT_KINDS[unpriced.agent.kind];
  throw new DroverError(
    "usage",
    `${CONFIG_FILE}: "budget.usd" cannot be kept, because ${unpriced.use} ${name}, which reports no cost.`,
    'Use "budget.tokens" or "budget.runs" in its place.',
  );
}
