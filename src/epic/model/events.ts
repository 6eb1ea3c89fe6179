import { z } from "zod";
import { FLAGS, VERDICTS } from "../../agents/contract.js";
import { ROLES, TIERS } from "../../agents/roles.js";
import { GUARDS } from "../../guards/finding.js";
import { GUARD_ACTIONS } from "../../guards/settings.js";
import { MODES, PROCESSES } from "../../modes.js";
import { BASE_TRIALS, proofSettings } from "./proofs.js";
import { isCheckStep, LANE_STEPS, OFFER_STAGES, STEPS } from "./steps.js";

/** The journal's format. An event states what came of a decision, so that a change of rules never changes the past. */
export const JOURNAL_VERSION = 1;
/** The first release refuses an entry of this version, and so never drives that epic. */
export const NEWEST_VERSION = 2;

export const EXITS = ["parked", "refresh-park", "bloat-handoff", "no-op", "ruled", "taken-over", "error"] as const;

/** The most tokens or dollars that one run is recorded with, so that every total stays a finite number. */
export const MOST_SPENT = 1e12;

const text = z.string();
const texts = z.array(text);
const sha = z.string().regex(/^[0-9a-f]{40,64}$/);
const ticket = text;
/** Null stands for the epic itself. */
const subject = text.nullable();
const step = z.enum(STEPS);
const tier = z.enum(TIERS);
/** JSON has null for an infinite number, and stored journals may hold one. */
const amount = z
  .number()
  .nullable()
  .transform((value) => Math.min(value ?? MOST_SPENT, MOST_SPENT));
const claim = { run: text, host: text, leaseId: text, token: z.number(), storeId: text };
const proposal = z.object({ text, supersedes: texts, affects: texts });

/** One of the team's checks. The digest stands for its settings: a command may hold a secret. */
const check = z.object({ name: text, digest: text });

/** One agent or account. `id` is a digest of its settings. */
const agentRef = z.object({ id: z.string().regex(/^[0-9a-f]+$/), name: text, model: text });

const objection = z.object({
  guard: z.enum(GUARDS),
  action: z.enum(["refuse", "ask", "note"]),
  paths: texts,
  why: text,
  fingerprints: texts,
  lifted: z.enum(["allowed", "signed-off"]).optional(),
});

const guarding = z.object({
  guards: z.record(z.enum(GUARDS), z.enum(GUARD_ACTIONS)),
  protect: texts,
  tests: texts.optional(),
});

const ticketRecord = z.object({
  title: text,
  description: text,
  blockedBy: texts,
  priority: z.number().nullable(),
  labels: texts,
  files: texts,
  process: z.enum(PROCESSES).optional(),
  state: z.enum(["open", "done", "cancelled"]),
  source: text,
});

/** The commit is about to be pushed to `branch` of the team's remote, if that is still at `from`. */
const offering = z.object({
  branch: text,
  from: sha.nullable(),
  /** The commit of the epic branch that it stands for, and that of the base which it holds. */
  of: sha,
  base: sha,
  /** A commit of the epic branch whose work a person has merged already. */
  landed: sha.nullable(),
  /** The commits below it were moved onto a newer base. */
  rebased: z.boolean(),
  history: text,
  keepArtifacts: z.boolean(),
  /** The settings under which its tree passed, if that is not the tree of `of`. */
  verifiedUnder: proofSettings.nullable(),
});

function event<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): z.ZodObject<{ type: z.ZodLiteral<T> } & S> {
  return z.object({ type: z.literal(type), ...shape });
}

const fromPeople = [
  /** `folder` is that of a project below the top of the repository. A `task` comes from `drover do`. */
  event("signed-off", {
    folder: text.optional(),
    repo: text,
    base: text,
    branch: text,
    ticketBranches: text.optional(),
    task: z.boolean().optional(),
  }),
  event("epic-recorded", {
    title: text,
    intent: text,
    source: text,
    mode: z.enum(MODES).nullable(),
    outsideBlockers: texts,
  }),
  event("ticket-recorded", { ticket, record: ticketRecord }),
  event("paused", {}),
  event("resumed", {}),
  /** `builtOn` is the reverted ticket because of which it is held. */
  event("held", { ticket, builtOn: ticket.optional() }),
  event("freed", { ticket }),
  /** With `done`, a reviewer confirmed that its work was already there. */
  event("cancelled", { ticket, why: text, done: z.boolean().optional() }),
  event("reopened", { ticket }),
  /** With `allowed`, it is `drover allow`: these findings of the guards may pass. */
  event("unblocked", { ticket: subject, note: text, allowed: texts.optional() }),
  event("ruled", { sha, ruling: text }),
] as const;

/** The first release has none of these. */
const ofSteering = [
  /** With `now`, an agent that is at work on the ticket starts again with the note. */
  event("told", { ticket, note: text, now: z.boolean() }),
  event("taken", { ticket }),
  /** With `finished`, the ticket's branch has all of its work. */
  event("handed-back", { ticket, finished: z.boolean() }),
  /** The commit `sha`, which no revert of Drover's made, took the ticket's change out. */
  event("reverted", { ticket, sha }),
  event("closed", {}),
] as const;

/** The options of `drover drive` that a remedy repeats. */
const driveFlags = z
  .object({
    once: z.boolean(),
    watch: z.boolean(),
    deliver: z.boolean(),
    until: text,
    lanes: z.number(),
    seamBudget: z.number(),
  })
  .partial();

const ofRuns = [
  event("run-started", {
    ...claim,
    guard: text,
    tookOverFrom: text.nullable(),
    guarding: guarding.optional(),
    flags: driveFlags.optional(),
  }),
  event("run-ended", { exit: z.enum(EXITS), reason: text, brief: text }),
  /** From here on, its driver holds a lease on this epic, and not the one on the repository. */
  event("lease-separated", {}),
  event("ticket-owned", { ticket, ...claim }),
  /** It also carries news of the base branch, since an earlier Drover reads that as no more than a key. */
  event("escalated", {
    key: text,
    baseMove: z.object({ sha, trial: z.enum(BASE_TRIALS) }).optional(),
    onBase: z.array(z.object({ sha, ticket: subject })).optional(),
  }),
  event("environment-failed", { error: text, takeOver: z.boolean().optional() }),
  /** `agent` is the one that was refused. With fallbacks, `retryAt` is the earliest known reset of any of them. */
  event("capacity-parked", {
    ticket: subject,
    step,
    role: z.enum(ROLES),
    tier,
    agent: agentRef.optional(),
    retryAt: text.nullable(),
    why: text,
  }),
  event("capacity-restored", {}),
  /** Only with fallbacks: the agent is set aside. `step` is null if it was a probe that it refused. */
  event("agent-limited", {
    ticket: subject,
    step: step.nullable(),
    tier,
    agent: agentRef,
    retryAt: text.nullable(),
    why: text,
  }),
  event("agent-restored", { ticket: subject, agent: agentRef }),
] as const;

const ofSteps = [
  event("step-started", { ticket: subject, step, dispatch: text }),
  event("step-ended", {
    ticket: subject,
    step,
    dispatch: text,
    /** `failed` counts as an attempt, and `stopped` does not. `crashed` means that the step's driver died. */
    outcome: z.enum(["passed", "findings", "failed", "stopped", "crashed"]),
    text,
    /** What its agent wants reviewers, and the person who merges, to know. */
    concerns: texts.optional(),
    /** All the source files of the ticket that an ignore rule has kept out of its commits, if this step changed that. */
    ignored: texts.optional(),
    /** `implement` changed nothing, and says that nothing is needed. */
    alreadyDone: z.boolean().optional(),
    /** What the guards say of the work as it now stands. */
    guards: z.array(objection).optional(),
    /** The digest of the guards' settings, if all of them have judged that work. */
    guarded: text.optional(),
    /** Where there are fallbacks: the agent and the model that took the step, and whether it is one of those. */
    agent: text.optional(),
    byFallback: z.boolean().optional(),
    /** The team's check that it ran. */
    check: check.optional(),
    /** Those that it passed over, because the work touches none of their paths. */
    skipped: z.array(check).optional(),
  }),
  event("spent", {
    ticket: subject,
    role: z.enum(ROLES),
    tier,
    model: text,
    /** Set where there are fallbacks. */
    agent: text.optional(),
    tokens: amount,
    usd: amount,
    /** The run reported no cost, though `budget.usd` was set. */
    unpriced: z.boolean().optional(),
    /** The name of the team's check that it was for. */
    check: text.optional(),
    /** The commits that the agent made itself. */
    commits: z.array(sha).optional(),
  }),
  event("tier-lowered", { ticket: subject, step, makeup: z.boolean() }),
  event("asked", { ticket: subject, questions: texts }),
  /** With `guard`, it waits for a person to allow what a guard asks about. */
  event("blocked", { ticket: subject, why: text, guard: z.boolean().optional() }),
  event("verified", {
    ticket: subject,
    sha,
    flake: z.boolean(),
    settings: proofSettings.optional(),
    offering: offering.optional(),
  }),
  event("pull-request-opened", { ticket: subject, number: z.number(), url: text }),
  event("feedback-taken", { ticket: subject, ids: texts }),
] as const;

const ofLanes = [
  event("moved", { ticket, to: z.enum(LANE_STEPS) }),
  /** With `guard`, a guard sent it back. `withheld` is the commit that the guard kept from being pushed. */
  event("rework-wanted", {
    ticket,
    findings: texts,
    output: text,
    guard: z.boolean().optional(),
    withheld: sha.optional(),
  }),
  /** With `specEdited`, a person has changed its spec, and a `moved` follows. */
  event("sent-back", { ticket, reason: text, demoted: z.boolean(), specEdited: z.boolean().optional() }),
  event("artifact-landed", { ticket, path: text, sha }),
  event("draft-kept", { ticket, text }),
  event("planned", { ticket, files: texts, needsCapable: z.boolean() }),
  /** The ticket's branch is at `head`, which contains the epic branch up to `base`. */
  event("committed", { ticket, head: sha, base: sha, by: z.enum(["agent", "sync", "person"]), conflicts: texts }),
  event("review-awaited", { ticket, why: text }),
  event("review-arrived", { ticket }),
] as const;

const source = { ticket, owner: text, sha, pullRequest: z.object({ number: z.number(), url: text }).nullable() };

/** Those that name no commit are about the ticket's leading offer. */
const ofForks = [
  event("fork-admitted", source),
  /** Unless it is `final`, the same commit may be admitted later. */
  event("fork-refused", { ...source, reason: text, why: text, final: z.boolean() }),
  /** It passed `verify`, merged with the epic branch at `base`. */
  event("fork-verified", { ticket, base: sha, flake: z.boolean(), settings: proofSettings.optional() }),
  event("fork-moved", { ticket, to: z.enum(OFFER_STAGES) }),
  event("fork-awaited", { ticket, why: text }),
  event("fork-merged", { ticket, owner: text, sha }),
] as const;

const ofTheEpicBranch = [
  /** The epic branch is at `sha`: at its cut, or after a person's rewrite was accepted. A `red` cut fails `verify`. */
  event("branch-set", { sha, red: z.boolean().optional(), unproved: z.boolean().optional() }),
  /** With `takenIn`: the epic branch now has what a person pushed to the offered branch, up to that commit. */
  event("branch-restored", { branch: text, takenIn: z.object({ sha, rewritten: z.boolean() }).optional() }),
  event("green", { host: text, sha }),
  /** `found` marks a commit that the audit found, and Drover did not make. */
  event("merged", {
    ticket: subject,
    sha,
    found: z.boolean(),
    /** The first of the files that it changed, and how many there are. */
    changed: z.object({ paths: texts, count: z.number() }).optional(),
    /** The commit has yet to pass `verify`, and its ticket is finished only then. */
    unproved: z.boolean().optional(),
    madeBy: text.optional(),
  }),
  /** A person finished the ticket in a way that left no commit that is known to be its own. */
  event("ticket-done", { ticket }),
  event("merge-lost", { sha }),
  event("base-synced", { sha, base: sha }),
  /** With `red`, the two merge cleanly, and the result fails `verify`. */
  event("base-conflicted", { base: sha, red: z.boolean().optional() }),
  /** An `empty` commit differs from the base that it holds in nothing but specs and plans. */
  event("gate-passed", { step: z.enum(["epic-verify", "epic-review", "epic-pr"]), sha, empty: z.boolean().optional() }),
  event("epic-merged", {}),
] as const;

const ofTheRegister = [
  event("mode-set", { mode: z.enum(MODES), pinned: z.boolean(), why: text }),
  event("verdict", {
    sha,
    verdict: z.enum(VERDICTS),
    flags: z.array(z.enum(FLAGS)),
    summary: text,
    findings: texts,
    decisions: z.array(proposal),
    affects: texts,
    /** Who gave it, where there are fallbacks. */
    agent: text.optional(),
    /** Under `GATE1_REFRESH`: the decisions that a ruling is about. */
    delta: z.array(z.object({ id: text, affects: texts })),
  }),
  event("decided", { id: text, ...proposal.shape, baseline: z.boolean() }),
  event("baselined", { ids: texts }),
  event("withdrawn", { ids: texts, restored: texts }),
  event("corrective-created", {
    ticket,
    cause: z.enum(["drift", "ruling", "gate", "revise", "revert"]),
    /** The ticket whose change it takes out. */
    reverts: ticket.optional(),
    title: text,
    description: text,
    blocks: texts,
    /** 1, or one more than that of the corrective that it corrects. */
    depth: z.number(),
  }),
] as const;

const anyEvent = z.discriminatedUnion("type", [
  ...fromPeople,
  ...ofSteering,
  ...ofRuns,
  ...ofSteps,
  ...ofLanes,
  ...ofForks,
  ...ofTheEpicBranch,
  ...ofTheRegister,
]);

const author = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["driver", "worker"]), run: text }),
  /** An `observer` records what it saw a person do elsewhere. Like a person, it needs no lease. */
  z.object({ kind: z.enum(["person", "observer"]), name: text }),
]);

/** One append: all of its events happen, or none. */
export const entrySchema = z.object({
  version: z.literal([JOURNAL_VERSION, NEWEST_VERSION]),
  nonce: text,
  at: text,
  by: author,
  events: z.array(anyEvent),
});

export type Entry = z.infer<typeof entrySchema>;
export type Author = Entry["by"];
export type Event = z.infer<typeof anyEvent>;
export type EventOf<T extends Event["type"]> = Extract<Event, { type: T }>;
export type TicketRecord = z.infer<typeof ticketRecord>;
export type AgentRef = z.infer<typeof agentRef>;
export type DriveFlags = z.infer<typeof driveFlags>;
export type ExitKind = (typeof EXITS)[number];
/** A new head for a ticket's branch. */
export type Work = Omit<EventOf<"committed">, "type" | "ticket">;

/** Version 1, unless the first release would do harm by driving the epic. */
export function versionFor(events: readonly Event[]): Entry["version"] {
  const isBeyondIt = events.some(
    (event) =>
      event.type === "lease-separated" ||
      event.type === "agent-limited" ||
      (event.type === "step-started" && isCheckStep(event.step)) ||
      (event.type === "signed-off" && (event.folder ?? event.ticketBranches ?? event.task) !== undefined),
  );
  return isBeyondIt || events.some(isSteering) ? NEWEST_VERSION : JOURNAL_VERSION;
}

/** Whether it is a note, work by hand, a revert or the closing of the epic. */
export function isSteering(event: Event): boolean {
  if (event.type === "corrective-created") return event.cause === "revert";
  return ofSteering.some(({ shape }) => shape.type.value === event.type);
}
