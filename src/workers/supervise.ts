import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Writable } from "node:stream";
import { type Clock, systemClock } from "../clock.js";
import { formatDuration } from "../duration.js";
import { messageOf } from "../errors.js";
import type { Supervision } from "./contract.js";
import { type Environment, inheritedBy } from "./environment.js";
import { markVariable } from "./family.js";
import { splitLines } from "./lines.js";
import { findObstacle } from "./obstacle.js";
import { OutputLog } from "./output-log.js";
import { identify } from "./process-identity.js";
import { sandboxPrefix } from "./sandbox.js";
import { Scrubber } from "./scrubber.js";
import { letThrough, startAtBarrier } from "./start-barrier.js";
import { stopFamily } from "./stop.js";
import { watch } from "./watch.js";

/** How long to wait for the rest of the output, which a stray may hold open. */
const DRAIN_MS = 500;

export interface ProcessSpec {
  command: readonly string[];
  prompt?: string;
  /** Files to write before the start: their texts, by absolute path. */
  files?: Record<string, string>;
  /** Laid over what the worker inherits. `undefined` removes a variable. */
  variables?: Environment;
  /** Whether a variable passes even to untrusted code. */
  needsVariable?(name: string): boolean;
  /** A folder in the supervision's own, made afresh, that the worker can write to under the sandbox too. */
  exchange?: string;
  /** Puts standard output and standard error in one true pipe, at the cost of a few more processes. */
  piped?: boolean;
  /** Gets each line of standard output, not yet scrubbed. */
  onLine?(line: string): void;
  /** The same for standard error. */
  onErrorLine?(line: string): void;
  /**
   * For a worker that is talked to, and called as it starts. `prompt` is then only recorded, and `input` is its standard
   * input. Its standard output is not logged, since a protocol may cut a secret into pieces: `log` takes it as text.
   */
  converse?(input: Writable, log: (text: string) => void): void;
  hasResult?(): boolean;
}

export type ProcessEnd =
  /** `lingered`: it had given its result, and was stopped. */
  | { kind: "succeeded" | "lingered"; tail: string }
  /** `cause` continues a sentence about the worker: "exited with code 1". */
  | { kind: "crashed" | "overdue"; cause: string; tail: string }
  | { kind: "environment"; error: string }
  | { kind: "stopped" };

interface Started {
  child: ChildProcessWithoutNullStreams;
  mark: string;
  log: OutputLog;
  scrubber: Scrubber;
  /** Why a crash was not the worker's fault, if it was not. */
  obstacle(): Promise<string | undefined>;
}

/** Runs one worker to its end. When this resolves, nothing that the worker started is alive. */
export async function supervise(
  spec: ProcessSpec,
  supervision: Supervision,
  clock: Clock = systemClock,
): Promise<ProcessEnd> {
  let started: Started;
  try {
    // What an earlier worker left there must not pass for this one's result.
    if (spec.exchange) rmSync(spec.exchange, { recursive: true, force: true });
    if (supervision.signal.aborted) return { kind: "stopped" };
    started = await start(spec, supervision);
  } catch (error) {
    return { kind: "environment", error: `Cannot start a worker in ${supervision.worktree}: ${messageOf(error)}` };
  }
  const { child, log, scrubber } = started;
  const interruption = await attend(started, spec, supervision, clock).finally(() => log.close());
  const { tail } = log;

  if (interruption === "stopped") return { kind: "stopped" };
  if (interruption === "lingered") return { kind: "lingered", tail };
  if (!interruption && child.exitCode === 0) return { kind: "succeeded", tail };
  if (log.failure) return { kind: "environment", error: `Cannot write a worker's log: ${messageOf(log.failure)}` };
  if (interruption) return { kind: "overdue", cause: overdue(interruption, supervision), tail };
  const obstacle = await started.obstacle();
  if (obstacle) return { kind: "environment", error: scrubber.scrub(obstacle) };
  const cause = child.signalCode ? `was killed by ${child.signalCode}` : `exited with code ${child.exitCode}`;
  return { kind: "crashed", cause, tail };
}

function overdue(reason: "stalled" | "timed-out", { stallAfterMs, timeoutMs, timeoutName }: Supervision): string {
  return reason === "stalled"
    ? `stalled: no output and no file change for ${formatDuration(stallAfterMs)} (stallAfter)`
    : `was stopped at its time limit of ${formatDuration(timeoutMs)} (${timeoutName ?? "stepTimeout"})`;
}

async function start(spec: ProcessSpec, supervision: Supervision): Promise<Started> {
  const { directory, worktree, untrusted } = supervision;
  const own = { ...process.env };
  const scrubber = new Scrubber(own, supervision.secrets);
  const mark = randomBytes(12).toString("hex");
  const env = {
    ...inheritedBy(own, untrusted !== undefined, spec.needsVariable),
    ...supervision.variables,
    ...spec.variables,
    // If the worktree loses its `.git`, a worker's git must not find a repository above it, such as one of dotfiles.
    GIT_CEILING_DIRECTORIES: dirname(worktree),
    DROVER_WORKER: "1",
    [markVariable(mark)]: "1",
  };
  const prefix = sandboxPrefix(supervision, spec);
  const cwd = join(worktree, supervision.folder ?? "");

  if (supervision.folder && existsSync(worktree)) mkdirSync(cwd, { recursive: true });
  mkdirSync(spec.exchange ?? directory, { recursive: true, mode: 0o700 });
  for (const [path, text] of Object.entries(spec.files ?? {})) writeFileSync(path, text);
  const inputPath = spec.prompt === undefined ? "/dev/null" : join(directory, "prompt.md");
  if (spec.prompt !== undefined) writeFileSync(inputPath, scrubber.scrub(spec.prompt));
  const pipePath = spec.piped ? join(directory, "output.pipe") : undefined;
  const log = new OutputLog(join(directory, "output.log"));
  try {
    const child = await startAtBarrier({
      command: [...prefix, ...spec.command],
      cwd,
      env,
      inputPath: spec.converse ? undefined : inputPath,
      pipePath,
    });
    const obstacle = (): Promise<string | undefined> =>
      findObstacle({ prefix, program: spec.command[0] ?? "", exitCode: child.exitCode, cwd, env });
    return { child, mark, log, scrubber, obstacle };
  } catch (error) {
    log.close();
    throw error;
  }
}

/** Enlists the worker, lets it run, and stops all of it. Resolves with the reason, unless it exited by itself. */
async function attend(
  { child, mark, log, scrubber }: Started,
  spec: ProcessSpec,
  supervision: Supervision,
  clock: Clock,
): Promise<"stopped" | Awaited<ReturnType<typeof watch>>> {
  let lastOutputAt = clock.monotonic();
  const output = scrubber.stream((text) => log.write(text));
  const errors = scrubber.stream((text) => log.write(text));
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", () => {
      lastOutputAt = clock.monotonic();
    });
  }
  child.stderr.on("data", errors.write);
  if (!spec.converse) child.stdout.on("data", output.write);
  const toLines = spec.onLine && splitLines(spec.onLine);
  if (toLines) child.stdout.on("data", toLines);
  if (spec.onErrorLine) child.stderr.on("data", splitLines(spec.onErrorLine));

  const over = new AbortController();
  const closed = new AbortController();
  const end = (): void => over.abort();
  child.once("exit", end).once("close", () => closed.abort());
  supervision.signal.addEventListener("abort", end);
  const identity = identify(child.pid ?? 0);
  const worker = identity && { ...identity, mark };
  try {
    if (worker) supervision.enlist(worker);
    if (supervision.signal.aborted) return "stopped";
    if (worker) {
      letThrough(child);
      if (spec.converse) spec.converse(child.stdin, output.write);
      else child.stdin.end();
    }
    const signs = { lastOutputAt: () => lastOutputAt, hasResult: () => spec.hasResult?.() ?? false };
    const reason = await watch(supervision, signs, over.signal, clock);
    return supervision.signal.aborted && child.exitCode !== 0 ? "stopped" : reason;
  } finally {
    supervision.signal.removeEventListener("abort", end);
    if (worker) await stopFamily(worker, true, clock);
    if (!closed.signal.aborted) await clock.sleep(DRAIN_MS, closed.signal);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    toLines?.("\n");
    output.end();
    errors.end();
  }
}
