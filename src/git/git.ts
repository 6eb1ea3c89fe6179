import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { DroverError } from "../errors.js";
import { GitError, type GitResult } from "./errors.js";
import { isOver, METER_MS, overQuota, type Quota } from "./quota.js";
import { ALWAYS, type GitSettings, REPOSITORY_VARIABLES } from "./settings.js";
import { Silence } from "./silence.js";

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  timeoutMs?: number;
  /** For a command that talks to a remote: how long it may print nothing. A `SilenceWatch` may allow less. */
  silenceMs?: number;
  /** Standard output past about this many bytes is dropped. */
  maxBytes?: number;
  /** For a fetch from a stranger: git is stopped once it has written too much. */
  quota?: Quota;
  /** It may name a commit that has yet to be fetched, so its failure is no sign of damage. */
  mayFail?: boolean;
}

/** The one place that runs git: with no hooks and no prompts, and with settings kept off the command line. */
export class Git {
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly directory: string,
    readonly settings: GitSettings = [],
    environment: NodeJS.ProcessEnv = process.env,
  ) {
    const inherited = Object.entries(environment).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
    const first = Number(environment.GIT_CONFIG_COUNT ?? 0);
    const all = [...settings, ...ALWAYS];
    this.env = {
      ...Object.fromEntries(inherited),
      ...Object.fromEntries(all.map(([key], index) => [`GIT_CONFIG_KEY_${first + index}`, key])),
      ...Object.fromEntries(all.map(([, value], index) => [`GIT_CONFIG_VALUE_${first + index}`, value])),
      GIT_CONFIG_COUNT: String(first + all.length),
      GIT_TERMINAL_PROMPT: "0",
      GCM_INTERACTIVE: "never",
      GIT_OPTIONAL_LOCKS: "0",
      LC_ALL: "C",
    };
  }

  /** Standard output, less its last newline. Any exit code but 0 throws. */
  async run(args: readonly string[], options?: GitOptions): Promise<string> {
    const result = await this.attempt(args, options);
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result.stdout.toString().replace(/\n$/, "");
  }

  /** For a command that answers while it is still being asked. It ends when the caller ends its input. */
  start(args: readonly string[]): ChildProcessWithoutNullStreams {
    return spawn("git", ["-C", this.directory, ...args], { env: this.env, detached: true });
  }

  /** For commands whose exit code is an answer. */
  attempt(
    args: readonly string[],
    { input, env, timeoutMs, silenceMs, maxBytes, quota }: GitOptions = {},
  ): Promise<GitResult> {
    return new Promise((resolve, reject) => {
      // In a session of its own, ssh has no terminal to prompt on, and a Ctrl-C cannot cut a ref update in half.
      const child = spawn("git", ["-C", this.directory, ...args], {
        env: env ? { ...this.env, ...env } : this.env,
        detached: true,
      });
      const stdout: Buffer[] = [];
      const stderr: Buffer[] = [];
      const stopWatching = (isGivenUp = false): void => {
        clearTimeout(timer);
        clearInterval(meter);
        silence?.end(isGivenUp);
      };
      const stop = (result: GitResult): void => {
        stopWatching(!result.overQuota);
        if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGTERM");
        child.stdout.destroy();
        child.stderr.destroy();
        child.unref();
        resolve(result);
      };
      const giveUp = (waitedMs: number): void =>
        stop({ exitCode: -1, stdout: Buffer.alloc(0), stderr: `no answer within ${waitedMs} ms` });
      const meter = quota && setInterval(() => isOver(quota) && stop(overQuota(quota)), METER_MS);
      const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs, timeoutMs);
      const silence = silenceMs === undefined ? undefined : new Silence(args[0] ?? "", silenceMs, giveUp);
      for (const output of [child.stdout, child.stderr]) output.on("data", () => silence?.broken());
      let room = maxBytes ?? Number.POSITIVE_INFINITY;
      child.stdout.on("data", (chunk: Buffer) => {
        if (room > 0) stdout.push(chunk);
        room -= chunk.length;
      });
      child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
      // Git may exit without reading its input; the exit code tells why.
      child.stdin.on("error", () => undefined).end(input);
      child.on("error", (cause) => {
        stopWatching();
        reject(new DroverError("failure", `Cannot run git: ${cause.message}`, "Install git 2.38 or later.", { cause }));
      });
      child.on("close", (exitCode) => {
        stopWatching();
        if (quota && isOver(quota)) return resolve(overQuota(quota));
        resolve({
          exitCode: exitCode ?? -1,
          stdout: Buffer.concat(stdout),
          stderr: withoutCredentials(Buffer.concat(stderr).toString()),
        });
      });
    });
  }
}

/** Drops the user and password from each URL in the text. */
export function withoutCredentials(text: string): string {
  return text.replace(/\b(https?|postgres(?:ql)?):\/\/[^/\s]*@/gi, "$1://");
}
