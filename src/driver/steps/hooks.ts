import { shortDigest } from "../../digest.js";
import type { Event } from "../../epic/model/events.js";
import { ticketBranch } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import { type Ending, ended, environmentFailed, failed } from "../../epic/rules/outcomes.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { HookName, HookOutcome, Hooks, Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { endWithWork } from "./push-work.js";

const ADVICE: Record<HookName, string> = {
  "pre-commit": "Put right what it names. Do not change or get around the hook.",
  "commit-msg": "To choose the message, commit the work yourself with `git commit --allow-empty`.",
};

const UNDONE = "The commit hooks undid all of the work, so there is no difference from the epic branch.";

const EDITS_LOST =
  "It passed, but its edits cannot be committed: it changed a submodule, or left a file that git cannot store. Have its tools pass over those paths, as with a formatter's ignore file.";

/** What the hooks made of a step's work. `head` has their edits. */
type Hooked = { head: string } & (
  | { kind: "passed" }
  | { kind: "refused"; why: string }
  | Extract<ShellOutcome, { kind: "environment" | "stopped" }>
);

/** What an agent left. `message` is for its commit, if it wrote none itself. */
interface Attempt {
  worktree: Worktree;
  end: string;
  message: string;
  /** The step would pass, but for the hooks. */
  isFinished: boolean;
}

type Decide = (ending: Ending) => Event[];

interface Bounds {
  /** The commit of the epic branch that the ticket builds on. */
  base: string;
  /** The commit that the step's work will follow. */
  start: string;
}

/**
 * The commit hooks, for one attempt at a step that writes code. As with `git commit`, work that they refuse is not
 * committed: it waits on a `saved/` branch, and the next attempt on this machine starts with it.
 */
export class StepHooks {
  private readonly name: string;
  private kept: string | undefined;
  private resumed: string | undefined;

  constructor(
    private readonly run: Run,
    private readonly hooks: Hooks,
    private readonly stepRun: TicketStepRun,
    private readonly bounds: Bounds,
  ) {
    const { epic } = run.journal;
    const { title, description } = ticketOf(epic, stepRun.ticket).record;
    // A ticket that a person has rewritten starts afresh.
    this.name = `${stepRun.ticket}-refused-${shortDigest(JSON.stringify([epic.id, title, description]), 10)}`;
  }

  /** A commit on `start` with the work that the hooks last refused, if there is any and it still applies. */
  async resume(): Promise<string | undefined> {
    const { history } = this.run.ports;
    const { start } = this.bounds;
    const kept = await this.hooks.kept(this.name);
    if (!kept) return undefined;
    const message = `${this.stepRun.ticket}: the work that a hook refused`;
    const { sha, conflicts } = await history.merge(start, kept, message);
    this.kept = kept;
    if (conflicts.length > 0) await this.run.commits.keepAside(this.stepRun.ticket, kept);
    else if (await history.differ(start, sha)) this.resumed = await history.commit(sha, [start], message);
    return this.resumed;
  }

  /** Ends the step as `decide` says, unless the hooks stand in its way. */
  async end({ worktree, end, message, isFinished }: Attempt, decide: Decide): Promise<void> {
    // Unfinished work is pushed so that it is not lost, unless it holds what was refused.
    if (!isFinished) return this.resumed ? this.holdBack(end, decide) : this.push(end, decide);
    const hooked = await this.check(worktree, end, message);
    if (hooked.kind === "passed")
      return this.push(hooked.head, (await this.isUndone(hooked.head)) ? (ending) => failed(ending, UNDONE) : decide);
    await this.holdBack(hooked.head, (ending, where) => {
      if (hooked.kind === "refused") return failed(ending, `${hooked.why}\nThe work is kept as ${where}.`);
      if (hooked.kind === "environment") return environmentFailed(ending, hooked.error);
      return [ended(ending, "stopped", "Asked to stop.")];
    });
  }

  /** As when the whole change was of layout, and a formatter has put that back. */
  private async isUndone(head: string): Promise<boolean> {
    return this.stepRun.step === "implement" && !(await this.run.ports.history.differ(this.bounds.base, head));
  }

  private async push(head: string, decide: Decide): Promise<void> {
    const { base, start } = this.bounds;
    await endWithWork(
      this.run,
      this.stepRun,
      head === start ? undefined : { head, base, by: "agent", conflicts: [] },
      decide,
    );
    if (this.kept) await this.hooks.drop(this.name);
  }

  private async holdBack(head: string, decide: (ending: Ending, where: string) => Event[]): Promise<void> {
    const where = await this.run.ports.history.keep(this.name, head);
    await this.run.recorder.end(this.stepRun, (ending) => decide(ending, where));
  }

  /** Makes the work one commit, and puts it through both hooks. */
  private async check(worktree: Worktree, end: string, fallback: string): Promise<Hooked> {
    const { history } = this.run.ports;
    const { start } = this.bounds;
    const { parents, message } = await this.asOneCommit(end, fallback);

    let { head, outcome } = await this.runHook("pre-commit", worktree, end, message);
    // Many hooks fail because they have mended a file, and a person would then simply commit again.
    if (outcome.kind === "failed" && head !== end)
      ({ head, outcome } = await this.runHook("pre-commit", worktree, head, message));
    if (outcome.kind !== "passed" && outcome.kind !== "none") return setback("pre-commit", head, outcome);
    if (parents.length === 1 && !(await history.differ(start, head))) return { kind: "passed", head: start };

    const said = await this.runHook("commit-msg", worktree, head, message);
    if (said.outcome.kind !== "passed" && said.outcome.kind !== "none")
      return setback("commit-msg", said.head, said.outcome, message);
    const final = said.outcome.kind === "passed" ? said.outcome.message : message;
    return { kind: "passed", head: await history.commit(said.head, parents, final) };
  }

  /** The agent's newest message stands for all of its commits, and what it merged in stays merged. */
  private async asOneCommit(end: string, fallback: string): Promise<{ parents: string[]; message: string }> {
    const { history } = this.run.ports;
    const { start } = this.bounds;
    const commits = (await history.since(start, end)).filter(({ sha }) => sha !== this.resumed);
    const parents = [...new Set([start, ...commits.flatMap((commit) => commit.parents.slice(1))])];
    // Read back from a commit, so that it has the team's style and sign-off.
    const ours = await this.hooks.messageOf(await history.commit(end, [start], fallback));
    for (const { sha } of commits.toReversed().filter((commit) => commit.parents.length === 1)) {
      const message = await this.hooks.messageOf(sha);
      if (message !== ours)
        return { parents, message: await this.hooks.messageOf(await history.commit(end, [start], message)) };
    }
    return { parents, message: ours };
  }

  /** All of the ticket's change is staged, so work that was pushed unfinished, after a crash, is judged too. */
  private async runHook(
    name: HookName,
    worktree: Worktree,
    sha: string,
    message: string,
  ): Promise<{ head: string; outcome: HookOutcome }> {
    const { run, stepRun, bounds } = this;
    await worktree.reset(sha);
    const staged = { base: bounds.base, branch: ticketBranch(run.journal.epic, stepRun.ticket), message };
    const outcome = await this.hooks.run(name, staged, run.workspaces.posting(stepRun, worktree, bounds.start));
    // A hook that was cut short may have half written a file.
    if (outcome.kind !== "passed" && outcome.kind !== "failed") return { head: sha, outcome };
    const { head, leftOut } = await worktree.capture(sha, message);
    // Its pass was of files that the commit would not have.
    const isLost = outcome.kind === "passed" && leftOut.length > 0;
    return { head, outcome: isLost ? { kind: "failed", output: EDITS_LOST } : outcome };
  }
}

function setback(
  name: HookName,
  head: string,
  outcome: Exclude<ShellOutcome, { kind: "passed" }>,
  message?: string,
): Hooked {
  if (outcome.kind !== "failed") return { ...outcome, head };
  const refused = message === undefined ? "the work" : `the message ${JSON.stringify(message.split("\n")[0])}`;
  return { kind: "refused", head, why: `The ${name} hook refused ${refused}:\n${outcome.output}\n${ADVICE[name]}` };
}
