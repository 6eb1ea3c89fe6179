import { type Backoff, backoffMs } from "../backoff.js";
import { formatDuration } from "../duration.js";
import { DiskFullError, DroverError, RefusalError } from "../errors.js";
import type { SilenceWatch } from "../git/silence.js";
import type { Move } from "../journal/port.js";
import type { Ports, Worktree, Worktrees } from "./ports.js";

const DURING_OUTAGE: Backoff = { firstMs: 250, longestMs: 30_000 };
const NOTABLE_SILENCE_MS = 8000;
/** A healthy remote can be silent for this long, so git always gets this much time, even after a signal. */
const LEAST_SILENCE_MS = 10_000;
const SILENCE_AFTER_HANG_MS = 1500;

type Call = () => Promise<unknown>;

export function isOutage(error: unknown): error is DroverError {
  const needsPerson = error instanceof RefusalError || error instanceof DiskFullError;
  return error instanceof DroverError && error.code === "unavailable" && !needsPerson;
}

/**
 * The same ports, but a call that meets an outage is sent again, for `limitMs` or until `signal` aborts. A remote that
 * does not answer git is an outage from the moment it fell silent.
 */
export function retryingOutages(ports: Ports, limitMs: () => number, signal: AbortSignal): Ports {
  const { clock } = ports;

  /** Git had to be stopped. A run that is ending does not wait as long a second time. */
  let hasHung = false;

  /** One try. `leftMs` is what remains of the limit, and `onHang` hears how long a silence lasted before git was stopped. */
  function watched(call: Call, leftMs: () => number, onHang?: (silentMs: number) => void): Promise<unknown> {
    let told = false;
    const watch: SilenceWatch = {
      tolerates(silentMs, command) {
        const ending = signal.aborted || limitMs() <= 0;
        if (ending && hasHung) return silentMs < SILENCE_AFTER_HANG_MS;
        if (silentMs >= NOTABLE_SILENCE_MS && !told) {
          told = true;
          const text = `The remote has not answered git ${command} for ${formatDuration(NOTABLE_SILENCE_MS)}.`;
          ports.report({ type: "note", text });
        }
        return silentMs < Math.max(signal.aborted ? 0 : leftMs(), LEAST_SILENCE_MS);
      },
      stopped(silentMs) {
        hasHung = true;
        onHang?.(silentMs);
      },
    };
    return ports.watched ? ports.watched(watch, call) : call();
  }

  async function withRetries(call: Call): Promise<unknown> {
    let since: number | undefined;
    for (let failures = 1; ; failures++) {
      const spentMs = since === undefined ? 0 : clock.monotonic() - since;
      let silentMs = 0;
      try {
        const answer = await watched(
          call,
          () => limitMs() - spentMs - silentMs,
          (ms) => {
            silentMs += ms;
          },
        );
        hasHung &&= signal.aborted;
        return answer;
      } catch (error) {
        if (!isOutage(error) || signal.aborted) throw error;
        const isFirst = since === undefined;
        since ??= clock.monotonic() - silentMs;
        const leftMs = since + limitMs() - clock.monotonic();
        if (leftMs <= 0) throw error;
        if (isFirst) {
          ports.report({ type: "note", text: `${error.message} Trying again for up to ${formatDuration(limitMs())}.` });
        }
        await clock.sleep(Math.min(backoffMs(DURING_OUTAGE, failures, ports.random), leftMs), signal);
      }
    }
  }

  /** The calls named in `except` are not retried, because their callers handle an outage themselves. */
  function retrying<T extends object>(port: T, except: (keyof T)[] = []): T {
    return new Proxy(port, {
      get(target, name) {
        const member = target[name as keyof T];
        if (typeof member !== "function") return member;
        const call = (...args: unknown[]): Promise<unknown> => member.apply(target, args);
        if (except.includes(name as keyof T)) return (...args: unknown[]) => watched(() => call(...args), limitMs);
        return (...args: unknown[]) => withRetries(() => call(...args));
      },
    });
  }

  /**
   * Before a retry, checks whether the first try landed. Sending it twice could undo what a person has pushed since.
   */
  function push(moves: Move[]): Promise<unknown> {
    let sent = false;
    return withRetries(async () => {
      if (sent && moves[0] && (await ports.remote.tips()).get(moves[0].branch) === moves[0].to) return true;
      sent = true;
      return ports.remote.push(moves);
    });
  }

  // A worktree needs the remote for LFS objects and submodules.
  const create = async (...args: Parameters<Worktrees["create"]>): Promise<Worktree> =>
    retrying(await retrying(ports.worktrees).create(...args));
  function find(...args: Parameters<Worktrees["find"]>): Worktree | undefined {
    const found = ports.worktrees.find(...args);
    return found && retrying(found);
  }

  return {
    ...ports,
    remote: Object.create(retrying(ports.remote, ["beat"]), { push: { value: push } }),
    worktrees: Object.create(ports.worktrees, { create: { value: create }, find: { value: find } }),
    offering: retrying(ports.offering),
    leases: retrying(ports.leases, ["renew"]),
    forge: ports.forge && retrying(ports.forge),
    forks:
      ports.forks &&
      retrying(ports.forks, ["sequence", "enrol", "forceRelease", "branches", "fetchPullRequest", "push"]),
    board: ports.board && retrying(ports.board, ["mirror"]),
  };
}
