import { editsOf } from "../../src/agents/roles.js";
import type { Entry, Event, EventOf } from "../../src/epic/model/events.js";
import { short } from "../../src/epic/model/names.js";
import { AGENT_STEPS, type Step } from "../../src/epic/model/steps.js";
import { ticketIn } from "../../src/epic/views/describe-event.js";
import type { Move } from "../../src/journal/port.js";
import type { Lease } from "../../src/leases/contract.js";
import { type AgentRun, MAIN } from "./agents.js";
import { filesWith, SECRET, WORKFLOW } from "./code.js";
import { ForkReferee } from "./fork-referee.js";
import { type Commit, changedPaths, contains, type Tree, treeId } from "./git.js";
import type { Folder } from "./host.js";
import { Ledger } from "./ledger.js";
import { type Process, SIMULATED } from "./process.js";
import { mergeDispatchOf, QueueReferee } from "./queue-referee.js";
import type { Landing } from "./remote.js";
import type { Worker } from "./workers.js";
import type { World } from "./world.js";

const MATURE: Step[] = ["spec", "spec-review", "plan", "plan-review"];
const REPEATABLE: Step[] = ["fix", "resolve", "sync", "team-check", "merge"];
/** Far above what the bounds on rounds and attempts allow a ticket in practice, and far below a loop without end. */
const MOST_AGENT_RUNS = 150;

interface Dispatch extends Omit<EventOf<"step-started">, "type"> {
  epic: string;
  run: string;
  open: boolean;
  hadAgent: boolean;
  /** The event, such as a cancellation, after which its result can change nothing. */
  overtakenBy?: Event;
  /** What its ticket had been told when it started, and whether a person has since had it restart. */
  notes: string[];
  mustRestart?: boolean;
}

/** Checks each promise at the moment when it could be broken, from the world's own facts and never from the fold. */
export class Referee {
  readonly dispatches = new Map<string, Dispatch>();
  private readonly ledgers = new Map<string, Ledger>();
  private readonly descriptions = new Map<string, string>();
  /** The `verify` command of each process, by its name. */
  readonly commands = new Map<string, string>();
  /** The commands that each tree has passed. */
  private readonly greenTrees = new Map<string, Set<string>>();
  /** Each of the team's checks, with each tree that has passed it. */
  private readonly checkedTrees = new Set<string>();
  private readonly savedTrees = new Set<Tree>();
  /** The token that the lease store last gave a run, by `<run> <unit>`. */
  private readonly tokens = new Map<string, number>();
  /** The highest token under which anything was written, by epic or unit. */
  private readonly highest = new Map<string, number>();

  readonly queue: QueueReferee;
  readonly forks: ForkReferee;

  constructor(private readonly world: World) {
    this.queue = new QueueReferee(world);
    this.forks = new ForkReferee(world);
  }

  ledger(epic: string): Ledger {
    if (!this.ledgers.has(epic)) this.ledgers.set(epic, new Ledger(epic));
    return this.ledgers.get(epic) as Ledger;
  }

  filesOf(epic: string, ticket: string): string[] {
    const { tracked, plannedFiles } = this.ledger(epic).ticket(ticket);
    return [...(tracked?.files ?? []), ...plannedFiles];
  }

  /** The commits on the epic branch, up to `tip`, that need a verdict. */
  merges(epic: string, tip = this.world.remote.tip(`epic/${epic}`)): Commit[] {
    const { cut } = this.ledger(epic);
    return cut && tip ? this.world.git.since(cut, tip).filter(({ by, ticket }) => by === "person" || ticket) : [];
  }

  granted({ unit, token, metadata }: Lease): void {
    this.tokens.set(`${metadata.run} ${unit}`, token);
  }

  verified(tree: Tree, command: string): void {
    this.greenTrees.set(treeId(tree), (this.greenTrees.get(treeId(tree)) ?? new Set<string>()).add(command));
  }

  checked(name: string, tree: Tree): void {
    this.checkedTrees.add(`${name} ${treeId(tree)}`);
  }

  approved(run: AgentRun, folder: Folder): void {
    const { step, ticket, files, briefing } = run;
    const { epic, diff, check, ticket: told, notes = [] } = briefing;
    this.forks.approved(run, folder);
    if (check) this.checked(check.name, files);
    const { reviewed, notesRead } = this.ledger(epic.id).ticket(ticket);
    if (step === "pr-review" || step === "fork-review") for (const note of notes) notesRead.add(note);
    if (step === "pr-review" || step === "epic-review") reviewed.add(`${diff?.to} ${told?.description ?? ""}`);
  }

  kept(commit: Commit): void {
    for (let at = commit; at && !this.savedTrees.has(at.tree); at = at.parents[0]) this.savedTrees.add(at.tree);
  }

  discarded(files: Tree, where: string): void {
    if (this.savedTrees.has(files) || [...this.savedTrees].some((tree) => treeId(tree) === treeId(files))) return;
    this.world.fail(`An agent's unsaved work was thrown away: ${where}.`);
  }

  landed(landing: Landing): void {
    const { record, moves, by } = landing;
    for (const move of moves) if (move.branch.startsWith("epic/") && move.to) this.noteCut(move, by !== "person");
    const made = this.world.janitors.landed(landing) ? moves.filter(({ to }) => to) : moves;
    if (by !== "person") for (const move of made) this.moved(move, record?.entry, this.commands.get(by));
    this.forks.landed(landing);
    if (!record) return;
    const ledger = this.ledger(record.epic);
    const { by: author, events } = record.entry;
    if (author.kind === "driver") this.wroteAsDriver(ledger, author.run);
    for (const event of events) {
      if (author.kind === "worker") this.wroteAsWorker(ledger, author.run, event);
      this.check(ledger, event, "run" in author ? author.run : author.name);
      ledger.recorded(event);
    }
    for (const event of events)
      if (event.type === "corrective-created" && event.reverts) this.mustHoldDependents(ledger, event.reverts);
    this.queue.landed(ledger, events, this.world.remote.tip(`epic/${ledger.id}`));
  }

  spawned(worker: Worker, folder: Folder, others: Worker[]): void {
    const { parent, posting, run, command } = worker;
    this.forks.spawned(worker, folder);
    this.mustBeListed(others.filter((other) => other.parent === parent && !other.posting.signal.aborted));
    if (command === "teardown") return void this.tearingDown(worker);
    this.must(parent.command !== "janitor", `The janitor started ${run?.name ?? command}.`);
    const aheadOf = mergeDispatchOf(posting.dispatch);
    const dispatch = this.dispatches.get(aheadOf ?? posting.dispatch);
    const isTrial = run ? run.briefing.role === "probe" : parent.command === "work";
    this.must(dispatch || isTrial, "A worker started before its dispatch was recorded.");
    if (!dispatch) return;
    const ledger = this.ledger(posting.epic);
    const { drivers } = ledger;
    for (const other of others.filter((each) => each.parent.host === parent.host && !each.parent.alive)) {
      // Even a deposed driver runs the `teardown` that it owes. No boot can stop one that is orphaned only later.
      if (other.command === "teardown" && other.parent.outlivedBy.includes(parent)) continue;
      const id = other.posting.dispatch;
      const rank = drivers.indexOf(this.dispatches.get(mergeDispatchOf(id) ?? id)?.run ?? "");
      const survived = rank >= 0 && rank < drivers.indexOf(dispatch.run) && dispatch.run === drivers.at(-1);
      this.must(
        !survived,
        `A worker of ${other.parent.name} survived its successor's boot: ${other.run?.name ?? other.command}.`,
      );
    }
    this.must(!aheadOf || dispatch.step === "merge", `${run?.name} runs ahead of a ticket that is not in the queue.`);
    if (dispatch.step === "merge") this.queue.spawned(worker, others);
    if (!run) return;
    const isEntitled = run.agent?.name === MAIN || this.world.agents.refused.has(MAIN);
    this.must(isEntitled, `${run.name} went to a fallback, though the main agent has never refused.`);
    const heard = dispatch.overtakenBy && parent.read.includes(dispatch.overtakenBy);
    this.must(!heard, `${run.name} was started after its driver had read that it is not wanted.`);
    this.must(aheadOf || !dispatch.hadAgent, `One dispatch of ${run.name} ran two agents.`);
    dispatch.hadAgent = true;
    this.must(
      (aheadOf ? [] : dispatch.notes).every((note) => run.briefing.notes?.includes(note)),
      `${run.name} was not given a person's note.`,
    );
    this.must(++ledger.ticket(run.ticket).agentRuns <= MOST_AGENT_RUNS, `Agent runs are not bounded: ${run.name}.`);
    if (run.ticket === null || !this.counts(ledger, dispatch, posting.signal)) return;
    const lanes = others.filter(({ run: theirs, posting: { dispatch: id, signal, epic } }) => {
      return theirs?.ticket && epic === ledger.id && this.counts(ledger, this.dispatches.get(id) as Dispatch, signal);
    });
    if (lanes.length > 0) this.world.reached.add("lanes side by side");
    const elsewhere = others.filter(({ run: theirs, posting: { dispatch: id, signal, epic } }) => {
      return (
        theirs?.ticket &&
        epic !== ledger.id &&
        this.counts(this.ledger(epic), this.dispatches.get(id) as Dispatch, signal)
      );
    });
    if (elsewhere.length > 0) this.world.reached.add("epics side by side");
    const own = [...lanes, ...elsewhere].filter((other) => other.parent === parent).length;
    this.must(own < this.world.config.lanes, `${run.name} runs in more lanes than there are.`);
    // A fork's work is only read, in a worktree of its own.
    const rivals = posting.untrusted ? [] : lanes.filter((other) => !other.posting.untrusted);
    for (const { run: theirs } of this.world.config.overlap === "allow" ? [] : rivals)
      this.must(!this.collide(run, theirs as AgentRun), `${run.name} runs at once with ${theirs?.name}, on its files.`);
  }

  /** Another run stops the worker. Its epic's present driver must not want it, and a janitor stops only orphans. */
  stopped({ parent, posting }: Worker, by: Process): void {
    const isOrphan = !parent.alive || parent.host.manifests.get(posting.worktree.split("/")[0])?.manifest.abandoned;
    this.must(isOrphan || by.command !== "janitor", `The janitor stopped a worker of ${parent.name}, which is alive.`);
    const run = this.dispatches.get(posting.dispatch)?.run;
    const isLive = parent.alive && !parent.host.manifests.get(run ?? "")?.manifest.abandoned;
    const isDriver = run !== undefined && run === this.ledger(posting.epic).drivers.at(-1);
    this.must(!isLive || !isDriver, `A worker of the live driver of ${posting.epic} was stopped by another run.`);
  }

  /** At Gate 2: nothing is lost, unjudged or unverified. */
  ready(epic: string): void {
    const ledger = this.ledger(epic);
    const tip = this.world.remote.tip(`epic/${epic}`) as Commit;
    for (const [id, { tracked }] of ledger.tickets) {
      const excused = tracked?.labels.includes("hotfix") || this.isDone(ledger, id, tip);
      this.must(excused, `The epic is called ready, but ${id} is not on its branch.`);
    }
    for (const { id, closedAs } of this.world.status(epic).tickets) {
      const { takenOutBy, merges } = ledger.ticket(id);
      const isOut = merges.some((merge) => takenOutBy.some((undo) => contains(undo, merge) && contains(tip, undo)));
      this.must(!isOut || closedAs === "reverted", `${id} was taken out, and is not called reverted.`);
      const wasOut = ledger.wasTakenOut(id) || ledger.isUnwanted(id);
      this.must(closedAs !== "reverted" || wasOut, `${id} is called reverted, and nothing took it out.`);
    }
    this.mustBeCoherent(ledger, tip, "The epic is called ready");
    this.must(this.isGreen(tip, this.world.config.verify), "The epic is called ready on a tree that was not verified.");
    // A task's branch may do without, if it holds only reviewed tickets and clean merges of the base.
    const isClean = ({ by, ticket, parents, tree }: Commit): boolean =>
      by !== "person" && (!!ticket || treeId(this.world.git.merge(parents[0], parents[1]).tree) === treeId(tree));
    const isExempt = ledger.isTask && this.world.git.since(ledger.cut as Commit, tip).every(isClean);
    this.must(
      isExempt || ledger.own.reviewed.has(`${tip.sha} `),
      "The epic is called ready on a commit that was not reviewed.",
    );
    if (this.world.team.isOffering) this.world.team.ready();
  }

  /** The team's checks that a change to these paths must pass. */
  checksDue(paths: string[]): string[] {
    const applies = (glob: string) => paths.some((path) => path.startsWith(glob.replace("**", "")));
    return (this.world.config.checks ?? []).flatMap(({ name, when = [""] }) => (when.some(applies) ? name : []));
  }

  /** Whether a person has let a secret through. */
  get mayLeak(): boolean {
    return [...this.ledgers.values()].some(({ tickets }) =>
      [...tickets.values()].some(({ allowed }) => [...allowed].some((one) => one.startsWith("secret"))),
    );
  }

  /** If their parent died now, only a manifest would let the next run stop them. */
  private mustBeListed(workers: Worker[]): void {
    for (const { parent, pid, run, command } of workers) {
      const jobs = [...parent.host.manifests.values()].flatMap(({ manifest }) => manifest.jobs);
      this.must(
        jobs.some(({ worker }) => worker.pid === pid),
        `No manifest lists a worker of ${parent.name}: ${run?.name ?? command}.`,
      );
    }
  }

  private tearingDown({ parent, posting }: Worker): void {
    if (parent.command !== "janitor") return;
    this.world.reached.add("janitor tears down");
    const { manifest, process } = parent.host.manifests.get(posting.worktree.split("/")[0]) ?? {};
    this.must(!process?.alive || manifest?.abandoned, `The janitor tore down ${posting.worktree}, which is in use.`);
  }

  private dispatchesIn({ id }: Ledger): Dispatch[] {
    return [...this.dispatches.values()].filter(({ epic }) => epic === id);
  }

  private must(holds: unknown, otherwise: string): void {
    if (!holds) this.world.fail(otherwise);
  }

  isGreen({ tree }: Commit, command: string | undefined): boolean {
    return this.greenTrees.get(treeId(tree))?.has(command ?? "") ?? false;
  }

  /** A person's commit on the epic branch counts once it, or a later tip, has passed. */
  private mustBeProved({ tips }: Ledger, sha: string, what: string): void {
    const commit = this.world.git.get(sha);
    if (commit.by !== "person" || contains(this.world.tip("main"), commit)) return;
    const proved = [commit, ...tips].some((tip) => contains(tip, commit) && this.greenTrees.has(treeId(tip.tree)));
    this.must(proved, `${what} ${short(sha)}, a person's commit that has not passed verify.`);
  }

  private noteCut({ branch, from, to }: Move, onRecord: boolean): void {
    const { git, remote } = this.world;
    const ledger = this.ledger(branch.slice("epic/".length));
    const tip = git.get(to as string);
    const base = remote.tip("main") as Commit;
    if (onRecord) ledger.tips.push(tip);
    if (!from || contains(base, tip)) ledger.cut = git.commonAncestor(base, tip);
    else if (!contains(tip, git.get(from))) ledger.cut = git.since(base, tip)[0].parents[0];
  }

  /** Whether a worker's result can still change anything. */
  private counts(ledger: Ledger, { open, run }: Dispatch, signal: AbortSignal): boolean {
    return open && !signal.aborted && (run === ledger.drivers.at(-1) || !ledger.drivers.includes(run));
  }

  private collide(...runs: AgentRun[]): boolean {
    const [ours, theirs] = runs.map(({ briefing, ticket }) => this.filesOf(briefing.epic.id, ticket as string));
    const unknown = [ours, theirs].some((files, i) => files.length === 0 && !MATURE.includes(runs[i].step as Step));
    const covers = (glob: string, path: string) => path.startsWith(glob.replace("**", ""));
    return unknown || ours.some((a) => theirs.some((b) => covers(a, b) || covers(b, a)));
  }

  private wroteAsDriver({ id, unit, drivers }: Ledger, run: string): void {
    // One whose lease on the repository had lapsed may write until a driver takes the epic's own.
    const held = this.tokens.has(`${run} ${unit}`) || !drivers.includes(run) ? unit : "driver:repo";
    const token = this.tokens.get(`${run} ${held}`) ?? -1;
    const deposed =
      token < (this.highest.get(`${id} ${held}`) ?? 0) || (drivers.includes(run) && drivers.at(-1) !== run);
    this.must(!deposed, `A deposed driver moved a ref: run ${run}.`);
    this.highest.set(`${id} ${held}`, token);
    if (!drivers.includes(run)) drivers.push(run);
  }

  private wroteAsWorker({ id }: Ledger, run: string, event: Event): void {
    this.world.reached.add(`worker ${event.type === "step-ended" ? event.outcome : event.type}`);
    this.must(ticketIn(event), `A remote worker wrote ${event.type} about the epic.`);
    const unit = `ticket:repo/${id}/${ticketIn(event)}`;
    const token = this.tokens.get(`${run} ${unit}`) ?? -1;
    this.must(token >= (this.highest.get(unit) ?? 0), `A deposed worker moved a ref: run ${run}.`);
  }

  private moved({ branch, from, to }: Move, entry: Entry | undefined, command: string | undefined): void {
    const { by: author, events = [] } = entry ?? {};
    const takesIn = events.some((event) => event.type === "branch-restored" && event.takenIn);
    const { git } = this.world;
    this.must(branch !== "main", "Drover moved the base branch.");
    // A late copy of a push that has landed makes the branch again, if a person has deleted it since.
    const isLateCopy = !from && to && branch.startsWith("ticket/") && this.savedTrees.has(git.get(to).tree);
    this.must((to && author) || isLateCopy, `Drover moved ${branch} with no record.`);
    if (!to || !author) return;
    const commit = git.get(to);
    this.kept(commit);
    const pushed = git.between(this.world.tip("main"), commit);
    this.must(
      this.mayLeak || pushed.every(({ tree }) => filesWith(tree, SECRET).length === 0),
      `A secret was pushed to ${branch}.`,
    );
    // Only a ticket's branch that holds purged commits is replaced.
    const holdsPurged = from && branch.startsWith("ticket/") && this.wasPurged(git.get(from), branch.split("/")[1]);
    this.must(!from || holdsPurged || contains(commit, git.get(from)), `Drover pushed a commit away from ${branch}.`);
    if (!branch.startsWith("epic/") || !from) return;
    this.must(author.kind === "driver", `A ${author.kind} moved the epic branch.`);
    this.must(takesIn || commit.parents[0].sha === from, `${branch} moved by more than one commit.`);
    this.must(
      !this.purgedIn(commit, branch.slice("epic/".length), git.get(from)),
      "Drover brought a purged commit back.",
    );
    const ledger = this.ledger(branch.slice("epic/".length));
    this.mustBeProved(ledger, from, "Drover built on");
    if (!commit.ticket) return;
    this.merged(ledger, commit.ticket, commit, command);
    if (events.some(({ type }) => type === "fork-merged")) this.forks.merged(ledger, commit.ticket, commit);
    else this.mustBeReviewed(ledger, commit.ticket, commit);
  }

  /** Whether the commit holds a former tip of the epic branch that a person has taken off it, and off the base. */
  private purgedIn(commit: Commit, epic: string, tip = this.world.tip(`epic/${epic}`)): boolean {
    const base = this.world.tip("main");
    return this.ledger(epic).tips.some(
      (old) => old !== commit && contains(commit, old) && !(tip && contains(tip, old)) && !contains(base, old),
    );
  }

  /** It counts by the journal too: a person may have brought the commits back since, or merged them into the base. */
  private wasPurged(commit: Commit, epic: string): boolean {
    const { tips } = this.ledger(epic);
    const isOff = (old: Commit) => contains(commit, old) && !contains(tips.at(-1) as Commit, old);
    return this.purgedIn(commit, epic) || tips.some(isOff);
  }

  private merged(ledger: Ledger, id: string, merge: Commit, command: string | undefined): void {
    const [before, head] = merge.parents;
    const facts = ledger.ticket(id);
    this.must(!this.merges(ledger.id, before).some(({ ticket }) => ticket === id), `${id} was merged twice.`);
    this.must(!facts.isSetAside, `${id} was merged while it was held.`);
    this.must(!facts.cancelled && !ledger.paused, `${id} was merged while it was cancelled or paused.`);
    this.must(!ledger.closed, `${id} was merged after its epic was closed.`);
    this.must(
      facts.notes.every((note) => facts.notesRead.has(note)),
      `${id} was merged with a note that its review did not see.`,
    );
    for (const blocker of facts.blockers)
      this.must(this.isDone(ledger, blocker, before), `${id} was merged before its blocker ${blocker}.`);
    this.must(this.isGreen(merge, command), `${id} was merged on a tree that was not verified.`);
    const workflow = merge.tree[WORKFLOW];
    this.must(
      workflow === before.tree[WORKFLOW] ||
        this.world.config.guards.protected !== "ask" ||
        facts.allowed.has(`${WORKFLOW} ${workflow}`),
      `${id} changed a protected file with nobody's leave.`,
    );
    this.mustBeCoherent(ledger, before, `${id} was merged`);
    facts.merges.push(merge);
    if (facts.reverts) ledger.ticket(facts.reverts).takenOutBy.push(merge);
    const isMechanical = !this.world.agents.runs.some(
      (run) => run.briefing.epic.id === ledger.id && run.ticket === id && editsOf(run.role) === "files",
    );
    const isByHand = this.world.git.between(before, head).some(({ by }) => by === "person");
    if (facts.reverts && isMechanical && !isByHand) this.mustBeOut(ledger, facts.reverts, merge);
  }

  /** For the project's own work. */
  private mustBeReviewed(ledger: Ledger, id: string, merge: Commit): void {
    const [before, head] = merge.parents;
    const facts = ledger.ticket(id);
    this.must(contains(head, before), `The merge of ${id} undoes what was on the epic branch.`);

    // A clean merge of the epic branch keeps the review, and the team's checks.
    const hasPassed = (commit: Commit, passed: (commit: Commit) => boolean): boolean =>
      passed(commit) ||
      (commit.message.startsWith("Merge epic/") &&
        this.world.git.merge(commit.parents[0], commit.parents[1]).conflicts.length === 0 &&
        hasPassed(commit.parents[0], passed));
    this.must(
      hasPassed(head, ({ sha }) => facts.reviewed.has(`${sha} ${facts.description}`)),
      `${id} was merged with code or a description that its last review did not see.`,
    );
    for (const name of this.checksDue(changedPaths(before.tree, merge.tree))) {
      const isChecked = hasPassed(head, ({ tree }) => this.checkedTrees.has(`${name} ${treeId(tree)}`));
      this.must(isChecked, `${id} was merged with code that has not passed the check ${name}.`);
    }
  }

  /** None of the files that the ticket's last merge changed is as that left it. */
  private mustBeOut(ledger: Ledger, id: string, commit: Commit): void {
    const merge = ledger.lastMergeOf(id);
    const { tree, parents } = this.world.git.get(merge as string);
    const left = changedPaths(parents[0].tree, tree).filter((path) => commit.tree[path] === tree[path]);
    this.must(
      left.length === 0 || !contains(commit, this.world.git.get(merge as string)),
      `${id} is called reverted, but ${left} is as it left it.`,
    );
  }

  private mustHoldDependents(ledger: Ledger, reverted: string): void {
    for (const [id, { blockers, held, cancelled, mergedByHand, merges }] of ledger.tickets) {
      const isOpen = !cancelled && !mergedByHand && merges.length === 0;
      this.must(!isOpen || held || !blockers.includes(reverted), `${id} builds on ${reverted}, and is not held.`);
    }
  }

  private mustBeCoherent(ledger: Ledger, tip: Commit, what: string): void {
    for (const { sha, by } of this.merges(ledger.id, tip))
      this.must(
        (ledger.isTask && by !== "person") || ledger.judged.has(sha),
        `${what} while ${short(sha)} had no verdict.`,
      );
    this.must(ledger.rulingsDue.length === 0, `${what} while a ruling was due.`);
  }

  private isDone(ledger: Ledger, id: string, tip: Commit): boolean {
    const facts = ledger.tickets.get(id);
    // What a person has had taken out is not lost, even once a rewrite has removed its merge.
    if (ledger.wasTakenOut(id)) return true;
    return !!facts && (facts.cancelled || facts.mergedByHand || facts.merges.some((merge) => contains(tip, merge)));
  }

  private check(ledger: Ledger, event: Event, run: string): void {
    switch (event.type) {
      case "ticket-owned": {
        const unit = `ticket:repo/${ledger.id}/${event.ticket}`;
        this.highest.set(unit, Math.max(this.highest.get(unit) ?? 0, this.tokens.get(`${run} ${unit}`) ?? 0));
        return;
      }
      case "step-started":
        this.dispatches.set(event.dispatch, {
          ...event,
          epic: ledger.id,
          run,
          open: true,
          hadAgent: false,
          notes: [...ledger.ticket(event.ticket).notes],
        });
        this.dispatched(ledger, event);
        return;
      case "step-ended": {
        const dispatch = this.dispatches.get(event.dispatch);
        this.must(dispatch?.open, `${event.step} ended twice, or after its ticket was revised.`);
        this.must(
          !dispatch?.mustRestart || event.outcome !== "passed",
          `${event.step} passed without the note that was to restart it.`,
        );
        if (dispatch?.mustRestart && event.outcome === "stopped") this.world.reached.add("restart with a note");
        if (dispatch) dispatch.open = false;
        return;
      }
      case "told":
        for (const step of ["team-check", "pr-review"] as const) this.overtake(ledger, event.ticket, step);
        for (const dispatch of this.dispatchesIn(ledger))
          if (event.now && dispatch.ticket === event.ticket && dispatch.step in AGENT_STEPS)
            dispatch.mustRestart = true;
        return;
      case "handed-back":
        if (event.finished) this.overtake(ledger, event.ticket, "own");
        return;
      case "reverted":
        this.mustBeOut(ledger, event.ticket, this.world.git.get(event.sha));
        return;
      case "ticket-recorded":
        if (event.record.description !== this.descriptions.get(`${ledger.id} ${event.ticket}`))
          for (const step of ["team-check", "pr-review"] as const) this.overtake(ledger, event.ticket, step);
        this.descriptions.set(`${ledger.id} ${event.ticket}`, event.record.description);
        return;
      case "sent-back":
      case "cancelled":
        for (const dispatch of this.dispatchesIn(ledger))
          if (dispatch.open && dispatch.ticket === event.ticket) dispatch.overtakenBy = event;
        this.overtake(ledger, event.ticket, "all");
        return;
      case "merged": {
        if (event.ticket) this.overtake(ledger, event.ticket, event.unproved ? "own" : "all");
        if (event.found) ledger.tips.push(this.world.git.get(event.sha));
        const facts = ledger.ticket(event.ticket);
        const real =
          event.ticket === null || facts.mergedByHand || this.world.git.get(event.sha).ticket === event.ticket;
        this.must(real, `${event.ticket} is on record as merged by a commit that is not its own.`);
        return;
      }
      case "ticket-done":
        // The person who rewrote the branch kept its work there.
        if (ledger.ticket(event.ticket).merges.length > 0) ledger.ticket(event.ticket).mergedByHand = true;
        return;
      case "committed":
        if (event.by === "sync") this.mustBeProved(ledger, event.base, `${event.ticket} took in`);
        return;
      case "escalated":
        for (const { sha } of event.onBase ?? [])
          this.must(this.world.git.get(sha).by !== "person", `${short(sha)} is a person's, and is called an agent's.`);
        return;
      case "verdict":
        this.mustBeProved(ledger, event.sha, "A verdict was given on");
        this.must(!ledger.judged.has(event.sha), `${short(event.sha)} got a second verdict.`);
        return;
      case "environment-failed":
        this.must(event.takeOver || event.error.includes(SIMULATED), `The driver failed: ${event.error}`);
        return;
    }
  }

  /** These steps of the ticket can no longer change anything. Its `own` are those that are not on a fork's offer. */
  private overtake(ledger: Ledger, ticket: string, which: Step | "own" | "all"): void {
    const isMeant = (step: Step) => (which === "own" ? !step.startsWith("fork-") : which === "all" || which === step);
    for (const dispatch of this.dispatchesIn(ledger))
      if (dispatch.ticket === ticket && isMeant(dispatch.step)) dispatch.open = false;
  }

  private dispatched(ledger: Ledger, { ticket, step }: EventOf<"step-started">): void {
    const facts = ledger.ticket(ticket);
    const what = `${ticket ?? ledger.id} ${step} was dispatched`;
    this.must(!ledger.paused, `${what} while the epic was paused.`);
    this.must(!ledger.closed, `${what} after the epic was closed.`);
    this.must(
      step.startsWith("fork-") || facts.failures < this.world.config.retryCeiling,
      `${what} past the retry ceiling.`,
    );
    if (ticket === null) return;
    this.must(!facts.isSetAside, `${what} while it was held.`);
    this.must(!facts.cancelled, `${what} after it was cancelled.`);
    this.must(REPEATABLE.includes(step) || !facts.passed.has(step), `${what} again, after its result was recorded.`);
    for (const id of MATURE.includes(step) ? [] : facts.blockers) {
      const blocker = ledger.tickets.get(id);
      this.must(
        blocker?.merges.length || blocker?.mergedByHand || blocker?.cancelled,
        `${what} before its blocker ${id}.`,
      );
    }
  }
}
