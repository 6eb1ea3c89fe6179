import type { AgentOutcome } from "../../src/agents/contract.js";
import { editsOf } from "../../src/agents/roles.js";
import type { Posting, Workers as WorkersPort } from "../../src/driver/ports.js";
import type { ShellOutcome } from "../../src/workers/contract.js";
import type { AgentRun } from "./agents.js";
import { DRAFT, filesWith, UNLOCKED, whyRed } from "./code.js";
import { changedPaths, type Tree } from "./git.js";
import type { Folder, Host } from "./host.js";
import { type Process, SIMULATED } from "./process.js";
import type { World } from "./world.js";

export interface Worker {
  pid: number;
  parent: Process;
  posting: Posting;
  /** There for an agent. */
  run?: AgentRun;
  /** There for a shell command, such as `verify`. */
  command?: string;
  kill(): void;
}

interface Task<T> {
  run?: AgentRun;
  command?: string;
  takesMs: number;
  /** Halfway through. */
  edit?(): void;
  finish(): T;
  stopped: T;
  killed: T;
}

/** The agents and shell commands that are alive, on every host. One whose parent died lives on until it is stopped. */
export class Workers {
  readonly alive = new Map<number, Worker>();
  /** Outcomes that the next runs of a command have, whatever the tree. */
  readonly scripts: Record<string, ShellOutcome[]> = { setup: [], verify: [], check: [], teardown: [] };
  /** The commands of the team's checks that have run to their end, such as `licences on laptop`. */
  readonly checks: string[] = [];
  /** Every shell command that was asked for. */
  readonly shells: { name: string; worktree: string; host: Host }[] = [];
  /** How long a command takes, if not a random while. */
  readonly takesMs: Partial<Record<string, number>> = {};
  /** The tree of each `verify` that ran to its end. */
  readonly verified: Tree[] = [];
  /** Those that are enlisted and not yet let through. One that is stopped here never runs. */
  private readonly waiting = new Set<number>();
  private pids = 0;

  constructor(private readonly world: World) {}

  portFor(process: Process): WorkersPort {
    return {
      agent: (briefing, casting, posting) =>
        this.spawn(process, posting, (folder) => {
          const { agents, referee } = this.world;
          const run = agents.begin(briefing, casting, posting.dispatch, process.host.name, folder.files);
          const { outcome, files, takesMs } = agents.answer(run);
          const { usage } = outcome;
          return {
            run,
            takesMs,
            edit() {
              if (editsOf(casting.role) === "files" && run.ticket !== null)
                folder.edited ||= changedPaths(files, folder.files).length > 0;
              folder.files = files;
            },
            finish() {
              // A volunteer's word is not proof.
              if (outcome.kind === "result" && outcome.result.status === "done" && process.command !== "volunteer")
                referee.approved(run, folder);
              return outcome;
            },
            stopped: { kind: "stopped", usage },
            killed: { kind: "failed", error: "It was killed.", usage },
          } satisfies Task<AgentOutcome>;
        }),
      shell: (name, command, posting) => {
        this.shells.push({ name, worktree: posting.worktree, host: process.host });
        return this.spawn<ShellOutcome>(process, posting, (folder) => ({
          command: name,
          takesMs: this.takesMs[name] ?? this.world.random.between(500, 3000),
          finish: () => {
            const scripted = this.scripts[name].shift();
            if (name === "check") return scripted ?? this.check(process, posting.check as string, folder);
            if (name === "setup" && filesWith(folder.files, UNLOCKED).length > 0)
              return { kind: "failed", output: `The lockfile lacks a package ${SIMULATED}.` };
            const outcome =
              scripted ?? (name === "verify" ? this.verify(process, command, folder) : { kind: "passed" });
            if (name === "verify") this.verified.push(folder.files);
            if (outcome.kind === "failed") this.world.referee.queue.failed(folder.files);
            return outcome;
          },
          stopped: { kind: "stopped" },
          killed: { kind: "failed", output: `It was killed ${SIMULATED}.` },
        }));
      },
      stop: ({ pid }) =>
        process.local(() => {
          const worker = this.waiting.delete(pid) ? undefined : this.alive.get(pid);
          if (worker) this.world.referee.stopped(worker, process);
          worker?.kill();
        }),
    };
  }

  private verify(process: Process, command: string, { files }: Folder): ShellOutcome {
    const why = whyRed(files, command) ?? (this.world.strikes("flake") ? "A test timed out" : undefined);
    if (why) return { kind: "failed", output: `${why} ${SIMULATED}.` };
    // A remote worker's word is not proof.
    if (process.command === "drive") this.world.referee.verified(files, command);
    return { kind: "passed" };
  }

  private check(process: Process, name: string, folder: Folder): ShellOutcome {
    const { files } = folder;
    this.checks.push(`${name} on ${process.host.name}`);
    const [draft] = filesWith(files, DRAFT);
    if (draft) return { kind: "failed", output: `${draft} is a draft ${SIMULATED}.` };
    if (process.command === "drive") this.world.referee.checked(name, files);
    if (process.command === "drive") this.world.referee.forks.passed(folder, `check ${name}`);
    return { kind: "passed" };
  }

  private async spawn<T>(parent: Process, posting: Posting, taskIn: (folder: Folder) => Task<T>): Promise<T> {
    const { time, referee } = this.world;
    const { signal } = posting;
    const pid = ++this.pids;
    this.waiting.add(pid);
    await parent.local(() => posting.enlist({ pid, startTime: "", bootId: "", mark: "" }));
    await parent.local(() => undefined);
    const folder = parent.host.folders.get(posting.worktree);
    if (!this.waiting.delete(pid))
      return {
        kind: "failed",
        error: "It was killed.",
        output: `It was killed ${SIMULATED}.`,
        usage: { tokens: 0, usd: 0 },
      } as T;
    if (!folder) throw new Error(`The worktree ${posting.worktree} is gone.`);
    if (posting.untrusted && !parent.hasSandbox)
      return { kind: "environment", error: `No sandbox starts ${SIMULATED}.`, usage: { tokens: 0, usd: 0 } } as T;
    if (signal.aborted) return { kind: "stopped", usage: { tokens: 0, usd: 0 } } as T;

    const task = taskIn(folder);
    return new Promise((resolve) => {
      const end = (outcome: T) => {
        for (const timer of timers) time.cancel(timer);
        signal.removeEventListener("abort", stop);
        this.alive.delete(pid);
        parent.whenAwake(() => resolve(outcome));
      };
      const stop = () => parent.alive && end(task.stopped);
      const timers = [time.after(task.takesMs, () => parent.alive && end(task.finish()))];
      if (task.edit) timers.push(time.after(task.takesMs / 2, task.edit));
      signal.addEventListener("abort", stop);
      const kill = () => {
        if (task.command) referee.queue.failed(folder.files);
        end(task.killed);
      };
      const worker = { pid, parent, posting, run: task.run, command: task.command, kill };
      if (parent.command !== "volunteer")
        referee.spawned(
          worker,
          folder,
          [...this.alive.values()].filter(({ parent }) => parent.command !== "volunteer"),
        );
      this.alive.set(pid, worker);
      if (parent.diesAtNextWorker) parent.kill();
    });
  }
}
