import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import type { Event, Work } from "../../epic/model/events.js";
import { type Epic, headOf, ticketOf } from "../../epic/model/state.js";
import { stoppedByGuard, stopsWork, type Withheld, withExposure, withObjections } from "../../epic/rules/guards.js";
import type { Ending } from "../../epic/rules/outcomes.js";
import { WITHHELD } from "../../guards/change.js";
import type { Finding } from "../../guards/finding.js";
import type { Inspection } from "../../guards/inspect.js";
import { type Objection, objectionsTo } from "../../guards/objections.js";
import { DEFAULT_ACTIONS, type GuardSettings } from "../../guards/settings.js";
import { globFromTop } from "../../project-paths.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun, Verification } from "../run/workspaces.js";

type Guarding = Pick<Run, "ports" | "config" | "journal" | "commits">;

/** A ticket's commits: those that `head` has and `base` lacks. */
interface Range {
  base: string;
  head: string;
}

/** The driver writes its guards' settings in the journal, so that remote workers and volunteers go by the same. */
function settingsFor(epic: Epic, config: Config, ticket: string | null): GuardSettings {
  const { guards = DEFAULT_ACTIONS, protect = [], tests } = epic.owner?.guarding ?? {};
  const { verify, setup, prompts, artifacts, tracker, folder } = config;
  const files = ticket === null ? [] : ticketOf(epic, ticket).record.files.map((glob) => globFromTop(folder, glob));
  const checks = config.checks?.flatMap(({ name, run }) => (run === undefined ? [] : { name, run }));
  return {
    guards,
    protect,
    tests,
    verify,
    setup,
    checks,
    folder,
    files,
    prompts,
    artifacts,
    tickets: tracker.kind === "files" ? tracker.dir : undefined,
  };
}

/** Changes with anything that could change the guards' answer on the same commits. */
export function guardDigest({ journal, config }: Guarding, ticket: string): string {
  return shortDigest(JSON.stringify(settingsFor(journal.epic, config, ticket)), 16);
}

export function objectionsFor(
  { journal: { epic }, config }: Guarding,
  ticket: string | null,
  findings: Finding[],
): Objection[] {
  return objectionsTo(
    findings,
    settingsFor(epic, config, ticket),
    ticket === null ? [] : ticketOf(epic, ticket).allowed,
  );
}

export function inspectionOf(run: Guarding, ticket: string | null, { base, head }: Range): Promise<Inspection> {
  return run.ports.inspector.inspect(base, head, settingsFor(run.journal.epic, run.config, ticket));
}

/** What the guards find by reading the commits, with no run of `verify`. */
export async function findingsIn(run: Guarding, ticket: string | null, range: Range): Promise<Finding[]> {
  return (await inspectionOf(run, ticket, range)).findings;
}

/** The guards' word on some work, before it is pushed. */
export interface Screened {
  objections: Objection[];
  /** Set if the work must not be pushed as it is. */
  withheld?: Withheld;
  /** What may be pushed. There is none if it could not be made fit. */
  work: Work | undefined;
}

/** Work with a secret or with bulk is kept on this machine, and one commit without them takes its place. */
export async function screen(run: Guarding, ticket: string, work: Work): Promise<Screened> {
  const { inspector } = run.ports;
  const { base } = work;
  const unpushableIn = async (head: string): Promise<Finding[]> =>
    (await findingsIn(run, ticket, { base, head })).filter(
      (found) => found.unpushable && objectionsFor(run, ticket, [found]).some(stopsWork),
    );
  const objections = objectionsFor(run, ticket, await findingsIn(run, ticket, work));
  const unpushable = await unpushableIn(work.head);
  if (unpushable.length === 0) return { objections, work };

  const withheld = { sha: work.head, where: await run.commits.keepAside(ticket, work.head) };
  // The commits that are already on the ticket's branch stay, unless they are at fault too.
  const pushed = ticketOf(run.journal.epic, ticket).head;
  const isBuiltOn = pushed !== null && (await run.ports.history.commonAncestor(pushed, work.head)) === pushed;
  const published = isBuiltOn ? await unpushableIn(pushed) : [];
  const stays = isBuiltOn && published.length === 0;
  const edits = await inspector.editsWithout(base, work.head, unpushable);
  const head = await inspector.commitEdits(work.head, edits, stays ? pushed : base, `${ticket}: ${WITHHELD}`);
  return {
    objections: withExposure(objections, published),
    withheld,
    work: (await unpushableIn(head)).length === 0 ? { ...work, head } : undefined,
  };
}

/** The same for a spec or a plan. `masked` is the text without its secrets. */
export async function screenText(
  run: Guarding,
  ticket: string,
  path: string,
  text: string,
): Promise<{ objections: Objection[]; masked: string }> {
  const { findings, masked } = await run.ports.inspector.inspectText(headOf(run.journal.epic), path, text);
  return { objections: objectionsFor(run, ticket, findings), masked };
}

/** A message that quotes names which an agent chose, such as a branch's or a file's, made fit for the journal. */
export async function withoutSecrets({ ports }: Pick<Run, "ports">, base: string, message: string): Promise<string> {
  return (await ports.inspector.inspectText(base, "message", message)).masked;
}

/** How a step ends, given how it would have. Unfinished work may yet be put right, so it is stopped only if it was withheld. */
export function endScreened(ending: Ending, { objections, withheld }: Screened, events: Event[]): Event[] {
  const hasPassed = events.some((event) => event.type === "step-ended" && event.outcome === "passed");
  if (withheld || (hasPassed && objections.some(stopsWork)))
    return stoppedByGuard(ending, objections, events, withheld);
  return withObjections(events, objections);
}

/** The commit that was withheld, once a person has allowed it, if this machine has it and nothing was built on top. */
export async function allowedWork({ journal, ports }: Guarding, id: string): Promise<string | undefined> {
  const { rework, objections } = ticketOf(journal.epic, id);
  const sha = objections.some(stopsWork) ? undefined : rework?.withheld;
  return sha && (await ports.history.has(sha)) ? sha : undefined;
}

/** All that the guards have to say of work that has passed `verify`. Two of them run `verify` again, on a mixed tree. */
export async function judgeVerified(
  run: Guarding & Pick<Run, "workspaces">,
  stepRun: TicketStepRun,
  { base, head }: Range,
): Promise<Objection[] | Extract<Verification, { kind: "environment" | "stopped" }>> {
  const { inspector } = run.ports;
  const { findings, trials } = await inspectionOf(run, stepRun.ticket, { base, head });
  const all = [...findings];
  for (const { on, edits, firesIf, finding } of trials) {
    const from = on === "head" ? head : base;
    const sha = await inspector.commitEdits(from, edits, from, "Try the tests of one side on the code of the other");
    // A failure that is hoped for needs no second run to rule out a flake.
    const outcome = await (firesIf === "fails"
      ? run.workspaces.verify(stepRun, sha)
      : run.workspaces.verifyOnce(stepRun, sha));
    if (outcome.kind === "environment" || outcome.kind === "stopped") return outcome;
    if ((outcome.kind === "passed") === (firesIf === "passes")) all.push(finding);
  }
  return objectionsFor(run, stepRun.ticket, all);
}
