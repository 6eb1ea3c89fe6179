import { z } from "zod";
import { ROLES, TIERS } from "../agents/roles.js";
import type { Guard } from "../guards/finding.js";
import { DEFAULT_ACTIONS, GUARD_ACTIONS } from "../guards/settings.js";
import { PROCESSES } from "../modes.js";
import { branchesSchema } from "./branch-patterns.js";
import { checksSchema } from "./checks.js";
import { choice, flag, fromText, kinds, list, mapping, number, text } from "./fields.js";
import { command, duration, innerPath, interval, path, size, url } from "./values.js";

function each<Key extends string, T extends z.ZodType>(keys: readonly Key[], schema: T): Record<Key, T> {
  return Object.fromEntries(keys.map((key) => [key, schema])) as Record<Key, T>;
}

const ARTIFACTS = "docs/epics";
const MOST_FALLBACKS = 10;

const count = number(z.number().int().min(1));
const repo = text.regex(/^[\w.-]+\/[\w.-]+$/, "must be OWNER/NAME.").optional();
const hosted = { repo, url: url.optional() };
const gitlab = {
  ...hosted,
  repo: text.regex(/^[\w.-]+(\/[\w.-]+)+$/, "must be GROUP/NAME, with any subgroups between them.").optional(),
};
const jiraProject = text.regex(/^[A-Za-z]\w*$/, "must be the project's key, such as ENG.");
const approval = choice(["required", "none"]).default("none");
const models = mapping(each(TIERS, text.optional())).meta({ id: "models", description: "The model of each tier." });
const cli = { auth: choice(["subscription", "api-key"]).optional(), run: command.optional() };

const credentials = z
  .record(
    z.string(),
    // The ending is what gets a value masked in logs.
    text.regex(
      /^([A-Za-z_]\w*_)?(KEY|TOKEN|SECRET|PASSWORD)$/,
      "must be the name of a variable, not its value, and end in _KEY, _TOKEN, _SECRET or _PASSWORD.",
    ),
    'must be a set of "NAME: SOURCE" lines.',
  )
  .refine(
    (given) => Object.keys(given).every((name) => /^(?!DROVER_)[A-Za-z_]\w*$/.test(name)),
    "must have names of variables as its keys, and none that starts with DROVER_.",
  )
  .meta({
    id: "credentials",
    description: "For each variable that the agent reads, the variable that holds its value.",
  })
  .optional();

const agentKinds = [
  z.strictObject({ kind: z.literal("claude"), ...cli, credentials }),
  z.strictObject({ kind: z.literal("codex"), ...cli, network: flag.optional(), credentials }),
  z.strictObject({ kind: z.literal("gemini"), run: cli.run, credentials }),
  z.strictObject({ kind: z.literal("qwen"), run: cli.run, credentials }),
  z.strictObject({ kind: z.literal("opencode"), run: cli.run, credentials }),
  z.strictObject({ kind: z.literal("acp"), run: command, credentials }),
  z.strictObject({ kind: z.literal("command"), run: command, credentials }),
] as const;

const impliedKind = (given: Record<string, unknown>): string => (given.run ? "command" : "claude");
const agent = kinds(agentKinds, impliedKind).meta({ id: "agent" });

const fallbackAgent: z.ZodType<z.output<typeof agent> & { models?: z.output<typeof models> }> = kinds(
  agentKinds.map((kind) => kind.extend({ models: models.optional() })) as unknown as typeof agentKinds,
  impliedKind,
);

const tracker = kinds(
  [
    z.strictObject({ kind: z.literal("files"), dir: path.prefault("epics") }),
    z.strictObject({ kind: z.literal("linear"), team: text, project: text.optional(), url: url.optional() }),
    z.strictObject({ kind: z.literal("github"), ...hosted }),
    z.strictObject({ kind: z.literal("gitea"), ...hosted }),
    z.strictObject({ kind: z.literal("gitlab"), ...gitlab }),
    z.strictObject({ kind: z.literal("jira"), url, project: jiraProject }),
  ],
  () => "files",
);

const forge = kinds(
  [
    z.strictObject({ kind: z.literal("git") }),
    z.strictObject({ kind: z.literal("github"), ...hosted, approval }),
    z.strictObject({ kind: z.literal("gitea"), ...hosted, approval }),
    z.strictObject({ kind: z.literal("gitlab"), ...gitlab, approval }),
  ],
  () => "git",
);

const sandbox = z.union([choice(["bubblewrap"]), command], { error: "must be bubblewrap, or a list of words." });
const role = mapping({ agent: agent.optional(), models: models.optional(), tier: choice(TIERS).optional() }).meta({
  id: "role",
});

const guardAction = choice(GUARD_ACTIONS);

function guard(name: Guard): z.ZodDefault<typeof guardAction> {
  return guardAction.default(DEFAULT_ACTIONS[name]);
}

const leaseKeys = {
  version: fromText(Number, z.literal(1, "must be 1: this Drover reads no other version of the file."))
    .optional()
    .describe("The version of this file's format."),
  remote: text.optional().describe("The git remote that holds the branches and the journal."),
  workRemote: text
    .optional()
    .describe("Where Drover's own branches go: local, a remote's name or a URL. `remote` then gets only the epic."),
  leases: text.default("git").describe("The address of the lease store."),
  evidence: text
    .regex(/^git($|[+#].)/, "must be git, for this repository's remote, or git+URL. Either may end in #branch.")
    .optional()
    .describe("Where drive and serve export the lease store's history: git, or git+URL."),
  commit: mapping({
    style: choice(["plain", "conventional"]).default("plain").describe("conventional is Conventional Commits."),
    signoff: flag.default(false).describe("Ends each commit with your Signed-off-by line."),
    hooks: flag.default(false).describe("Runs the repository's pre-commit and commit-msg hooks on agents' work."),
  })
    .prefault({})
    .describe("The team's rules for commits."),
};

const keys = {
  verify: text.describe("The shell command that must pass before any merge."),
  checks: checksSchema.optional().describe("The team's own commands and review prompts, which each ticket must pass."),
  setup: text.optional().describe("The shell command that prepares each fresh worktree."),
  setupWhen: list(text)
    .optional()
    .describe("Keeps what setup made, and repeats setup only when one of these files changes. They may be globs."),
  teardown: text.optional().describe("The shell command that undoes setup, after a worktree's last use."),
  copy: list(innerPath()).default([]).describe("Ignored files that each worktree needs. They are never committed."),
  base: text.optional().describe("The branch that epics are cut from. By default, the remote's default branch."),
  baseEvery: interval
    .prefault("never")
    .describe("How often a base that has moved is taken in between tickets, or never."),
  ...leaseKeys,
  branches: branchesSchema.prefault({}).describe("The names of the branches. Sign-off fixes them for an epic."),
  tracker: tracker.prefault({ kind: "files" }).describe("Where people write tickets."),
  forge: forge.prefault({ kind: "git" }).describe("Where pull requests are opened."),
  agent: agent.prefault({ kind: "claude" }).describe("The coding agent."),
  models: models.optional(),
  roles: mapping(each(ROLES, role.optional())).optional().describe("A role's own agent, models or tier."),
  fallback: list(fallbackAgent)
    .refine((agents) => agents.length <= MOST_FALLBACKS, `must list at most ${MOST_FALLBACKS} agents.`)
    .optional()
    .describe("The agents to use, in order, while the main one has no capacity."),
  stepUp: flag.default(false).describe("After a failed attempt, the next runs one tier higher."),
  process: choice(PROCESSES).default("full").describe("The steps of a ticket that names no process of its own."),
  overlap: choice(["avoid", "allow"])
    .default("avoid")
    .describe("allow runs tickets side by side whatever their files."),
  lanes: count.default(1).describe("How many tickets are worked on at once."),
  maxEpics: count.default(1).describe("How many epics are active at once. A task of drover do is not counted."),
  verifySlots: count.optional().describe("How many verify commands run at once on this machine. By default, lanes."),
  coherence: choice(["serial", "ahead"])
    .default("serial")
    .describe("ahead reviews the merges in the queue side by side, before they land."),
  retryCeiling: count.default(3).describe("The failed attempts after which a ticket is blocked."),
  seamBudget: count
    .default(12)
    .describe("How many changes of a ticket's state one drive --once makes before it stops."),
  driverTtl: duration.prefault("45m").describe("How long the driver's and the tickets' leases last unrenewed."),
  stallAfter: duration.prefault("20m").describe("How long an agent may go with no output and no file change."),
  stepTimeout: duration.prefault("2h").describe("The limit on an agent, setup, verify or a wait for hosted checks."),
  outageLimit: duration.prefault("15m").describe("How long the tracker, remote or store may be unreachable."),
  pollEvery: duration.prefault("1m").describe("How often Drover looks at what cannot notify it."),
  maxMemory: size.prefault("2GiB").describe("Past this much memory, the driver hands off and exits."),
  budget: mapping({ usd: number(z.number().min(0)).optional(), tokens: count.optional(), runs: count.optional() })
    .default({})
    .describe("The most that one epic may spend. runs defaults to 50 a ticket."),
  notify: mapping({ command: command.optional(), webhook: url.optional() })
    .optional()
    .describe("What gets each escalation, as JSON."),
  humanContact: text.optional().describe("Whom an escalation mentions on a hosted tracker."),
  heartbeat: mapping({ url }).optional().describe("A URL to ping at each heartbeat."),
  sandbox: sandbox.optional().describe("A command prefix for agents, setup and verify, or the preset bubblewrap."),
  artifacts: innerPath().prefault(ARTIFACTS).describe("The folder of specs and plans on the epic branch."),
  keepArtifacts: fromText((word) => ({ true: true, false: false })[word.toLowerCase()] ?? word, z.boolean())
    .default(true)
    .describe("false leaves specs and plans out of the branch that a person merges."),
  history: choice(["merges", "linear"])
    .default("merges")
    .describe("linear offers a branch with one commit a ticket, and no merges."),
  prompts: path.prefault(".drover/prompts").describe("The folder of this project's prompts, one file a role."),
  guards: mapping({
    secrets: guard("secrets"),
    debris: guard("debris"),
    protected: guard("protected"),
    tests: guard("tests"),
    scope: guard("scope"),
    proof: guard("proof"),
  })
    .prefault({})
    .describe("What each guard does when it fires: refuse, ask, note or off."),
  protect: list(text).default([]).describe("More paths that a ticket may change only with a person's leave, as globs."),
  tests: list(text).optional().describe("Which files are tests, as globs. It replaces the built-in guess."),
  forks: mapping({
    allowedPaths: list(text).default(["**"]),
    maxFetch: size.optional().describe("The most that one fetch from a fork may bring. By default, 100MiB."),
    enrol: flag.optional().describe("The driver takes each listed volunteer's first public key from their fork."),
  })
    .prefault({})
    .describe("What a fork's work may touch, as globs, and how volunteers get keys."),
};

export const configSchema = mapping(keys).meta({ title: "drover.yaml" });

/** For a drover.yaml below the top of the repository, whose paths may start with `../`. */
export function configSchemaIn(folder: string): typeof configSchema {
  const inner = innerPath(folder);
  return mapping({ ...keys, copy: list(inner).default([]), artifacts: inner.prefault(ARTIFACTS) });
}

/** What the lease commands read of drover.yaml. A fault in the rest is not theirs to report. */
export const leaseSettingsSchema = mapping(
  { ...each(Object.keys(keys), z.unknown().optional()), ...leaseKeys },
  { shared: true },
);

/** The same for the `forks` commands. */
export const forkSettingsSchema = mapping(
  { ...each(Object.keys(keys), z.unknown().optional()), remote: keys.remote, forge: keys.forge, forks: keys.forks },
  { shared: true },
);

export type ConfigFile = z.output<typeof configSchema>;
