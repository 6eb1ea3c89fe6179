import { DiskFullError } from "../disk.js";
import { formatDuration } from "../duration.js";
import { CredentialsError, DroverError } from "../errors.js";
import type { Move, Ports } from "./ports.js";

const LONGEST_PAUSE_MS = 30_000;

export function isOutage(error: unknown): error is DroverError {
  const needsPerson = error instanceof CredentialsError || error instanceof DiskFullError;
  return error instanceof DroverError && error.code === "unavailable" && !needsPerson;
}

/** The same ports, but a call that meets an outage is sent again, for `limitMs` or until `signal` aborts. */
export function withPatience(ports: Ports, limitMs: () => number, signal: AbortSignal): Ports {
  const { clock } = ports;

  async function patiently(call: () => Promise<unknown>): Promise<unknown> {
    let deadline: number | undefined;
    for (let pauseMs = 250; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        return await call();
      } catch (error) {
        if (!isOutage(error) || signal.aborted || limitMs() <= 0) throw error;
        if (deadline === undefined) {
          ports.report({ type: "note", text: `${error.message} Trying again for up to ${formatDuration(limitMs())}.` });
        }
        deadline ??= clock.monotonic() + limitMs();
        if (clock.monotonic() >= deadline) throw error;
        await clock.sleep(Math.min(pauseMs, deadline - clock.monotonic()), signal);
      }
    }
  }

  /** `except` names the calls that must fail at once, because their callers have their own way to go on. */
  function patient<T extends object>(port: T, except: (keyof T)[] = []): T {
    return new Proxy(port, {
      get(target, name) {
        const member = target[name as keyof T];
        if (typeof member !== "function") return member;
        const call = (...args: unknown[]): Promise<unknown> => member.apply(target, args);
        return except.includes(name as keyof T) ? call : (...args: unknown[]) => patiently(() => call(...args));
      },
    });
  }

  /** Sent again after it has landed, a push would undo what a person has done to its other branches since. */
  function push(moves: Move[]): Promise<unknown> {
    let sent = false;
    return patiently(async () => {
      if (sent && moves[0] && (await ports.remote.tips()).get(moves[0].branch) === moves[0].to) return true;
      sent = true;
      return ports.remote.push(moves);
    });
  }

  return {
    ...ports,
    remote: Object.create(patient(ports.remote, ["beat"]), { push: { value: push } }),
    leases: patient(ports.leases, ["renew"]),
    forge: ports.forge && patient(ports.forge),
    forks: ports.forks && patient(ports.forks, ["sequence", "branches", "fetchPullRequest", "push"]),
    board: ports.board && patient(ports.board, ["mirror"]),
  };
}
