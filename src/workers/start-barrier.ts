import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Environment } from "./environment.js";

interface Launch {
  command: readonly string[];
  cwd: string;
  env: Environment;
  /** The file that becomes standard input. Unlike a pipe, it is whole even if Drover dies. With none, Drover writes it. */
  inputPath: string | undefined;
  /** Where to make a named pipe that carries both kinds of output, in order. */
  pipePath?: string;
}

/** If Drover dies before it has sent the line, `read` meets the end of its input and the command never runs. */
const WAIT = "read -r _ || exit";
const RUN = 'exec "$@" <"$0"';
const RUN_ON_OWN_INPUT = 'exec "$@"';
/** Node gives a child sockets, on which a script's `> /dev/stderr` fails. `cat` outlives SIGTERM to pass on last words. */
const RUN_PIPED = [
  'rm -f "$1" && mkfifo "$1" || exit',
  '(trap "" TERM; exec cat "$1") &',
  'exec >"$1" 2>&1; rm "$1"; shift',
  RUN,
].join("\n");

/** Starts a shell in a session of its own, which becomes the command, with the same id, once it is let through. */
export async function startAtBarrier(launch: Launch): Promise<ChildProcessWithoutNullStreams> {
  const { command, cwd, env } = launch;
  const child = spawn("/bin/sh", ["-c", ...scriptOf(launch), ...command], { cwd, env, detached: true });
  await once(child, "spawn");
  // Someone may kill the shell at the barrier; its exit tells of that.
  child.stdin.on("error", () => undefined);
  return child;
}

function scriptOf({ inputPath, pipePath }: Launch): string[] {
  if (inputPath === undefined) return [`${WAIT}\n${RUN_ON_OWN_INPUT}`, "sh"];
  return pipePath ? [`${WAIT}\n${RUN_PIPED}`, inputPath, pipePath] : [`${WAIT}\n${RUN}`, inputPath];
}

/** The shell reads no further than this line, so what is written after it reaches the command. */
export function letThrough(child: ChildProcessWithoutNullStreams): void {
  child.stdin.write("\n");
}
