// It imports nothing, so that the dashboard's page can bundle it.

/**
 * What people read in place of each stored value. The journal, JSON, flags, labels and agents keep the spelling on the
 * left. A value that is missing here fails the type check wherever it is shown. docs/glossary.md lists the same pairs.
 */
export const PLAIN = {
  epicState: {
    "awaiting-signoff": "waiting for sign-off",
    active: "active",
    "ready-for-human-merge": "ready for you to merge",
    merged: "merged",
    closed: "closed",
  },
  ticketState: {
    "needs-spec": "needs a spec",
    "spec-reviewing": "spec in review",
    "needs-plan": "needs a plan",
    "plan-reviewing": "plan in review",
    "ready-to-implement": "ready to implement",
    implementing: "implementing",
    "implementation-reviewing": "code in review",
    testing: "adding tests and docs",
    verifying: "verifying",
    "ready-for-child-pr": "needs a pull request",
    "child-pr-reviewing": "in review for merge",
    "ready-to-merge-child": "ready to merge",
    merged: "merged",
    blocked: "blocked",
    "needs-human-spec": "needs your answer",
    cancelled: "cancelled",
  },
  step: {
    spec: "spec",
    "spec-review": "spec review",
    plan: "plan",
    "plan-review": "plan review",
    implement: "implementation",
    review: "code review",
    "final-review": "second code review",
    test: "test writing",
    docs: "docs",
    verify: "verify",
    "open-pr": "pull request",
    "pr-review": "review for merge",
    checks: "pull request checks",
    merge: "merge",
    fix: "fix",
    resolve: "conflict resolution",
    sync: "update from the epic branch",
    "team-check": "check",
    revert: "revert",
    "fork-verify": "fork verify",
    "fork-check": "fork check",
    "fork-review": "fork review",
    "fork-merge": "fork merge",
    preflight: "first verify on this machine",
    assess: "choice of mode",
    coherence: "coherence review",
    "base-sync": "update from the base branch",
    "epic-verify": "epic verify",
    "epic-review": "epic review",
    "epic-pr": "epic pull request",
  },
  outcome: {
    running: "running",
    passed: "passed",
    findings: "has findings",
    failed: "failed",
    stopped: "stopped",
    crashed: "crashed",
  },
  exit: {
    parked: "stopped",
    "refresh-park": "stopped at the limit of --once",
    "bloat-handoff": "stopped at the memory limit",
    "no-op": "nothing to do",
    ruled: "ruled",
    "taken-over": "replaced by another driver",
    error: "error",
  },
  verdict: {
    ALIGNED: "fits the intent",
    MINOR_DRIFT: "strays a little",
    MATERIAL_DRIFT: "needs correcting",
    LEGITIMATE_DIVERGENCE: "departs for a good reason",
  },
  flag: {
    GATE1_AMENDMENT: "changes what you signed off",
    GATE1_REFRESH: "goes beyond what you signed off",
  },
  notice: {
    MODE: "mode chosen",
    CAPACITY_PARK: "model unavailable",
    FABLE_MAKEUP: "reviewed by a weaker model",
  },
  wait: {
    signoff: "needs sign-off",
    ruling: "needs a ruling",
    questions: "has questions",
    blocked: "blocked",
    guard: "stopped by a guard",
    hotfix: "hotfix",
    hold: "on hold",
    taken: "being done by hand",
    paused: "paused",
    leased: "leased by someone else",
    "needs-worker": "needs a remote worker",
    review: "pull request in review",
    capacity: "model unavailable",
    budget: "stopped by the budget",
    environment: "environment needs repair",
    "epic-merge": "ready for the final merge",
  },
  /** The escalations that are no wait. */
  escalation: {
    "second-epic": "waits for another epic",
    error: "error",
    digest: "janitor's report",
    test: "a test",
  },
  mode: {
    sprint: "build as you go",
    waterfall: "plan everything first",
  },
  finding: {
    waiting: "waits on you",
    "stuck-driver": "stuck driver",
    "stalled-epic": "stalled epic",
    heartbeat: "late heartbeat",
    "long-capacity-park": "model unavailable for long",
    "frequent-capacity-parks": "model often unavailable",
  },
} as const;

/** The stored values of one kind, such as `Stored<"step">`. */
export type Stored<Kind extends keyof typeof PLAIN> = keyof (typeof PLAIN)[Kind];

/** An epic that ends with no change has the stored state of one that is ready, but nobody is asked to merge it. */
export function epicStateText({
  state,
  nothingToMerge,
}: {
  state: Stored<"epicState">;
  nothingToMerge: boolean;
}): string {
  return nothingToMerge ? "finished, with nothing to merge" : PLAIN.epicState[state];
}

const WAIT_NAMES = { ...PLAIN.wait, ...PLAIN.escalation };

/** As with `epicStateText`, an epic with no change is not said to wait for a merge. */
export function waitName({
  kind,
  nothingToMerge,
}: {
  kind: Stored<"wait"> | Stored<"escalation">;
  nothingToMerge?: true;
}): string {
  return nothingToMerge ? "nothing to merge" : WAIT_NAMES[kind];
}

/** A verdict with its flags and, where that is on record, who gave it. */
export function verdictText({
  verdict,
  flags,
  agent,
}: {
  verdict: Stored<"verdict">;
  flags: Stored<"flag">[];
  agent?: string | undefined;
}): string {
  return [PLAIN.verdict[verdict], ...flags.map((flag) => PLAIN.flag[flag]), ...(agent ? [`says ${agent}`] : [])].join(
    ", ",
  );
}

/** A notice's stored text opens with a mode or a step, unless it is the agent's own words. */
export function noticeText({ kind, text }: { kind: Stored<"notice">; text: string }): string {
  const names: Record<string, string> = { MODE: PLAIN.mode, FABLE_MAKEUP: PLAIN.step, CAPACITY_PARK: {} }[kind];
  return text.replace(/^[\w-]+/, (word) => (Object.hasOwn(names, word) ? capitalized(names[word] ?? word) : word));
}

/** A plain name as the start of a sentence or a heading. */
export function capitalized(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}
