import { AsyncLocalStorage } from "node:async_hooks";

const TICK_MS = 250;

/** Decides how long git may wait on a remote that says nothing. */
export interface SilenceWatch {
  /** Asked again and again while the silence lasts. False stops git. */
  tolerates(silentMs: number, command: string): boolean;
  /** Git was stopped, by this watch or at a limit of its own. */
  stopped(silentMs: number): void;
}

const current = new AsyncLocalStorage<SilenceWatch>();

/** The watch follows the call into whatever runs git for it, so a lease store needs to know nothing of the driver. */
export function watched<T>(watch: SilenceWatch, call: () => Promise<T>): Promise<T> {
  return current.run(watch, call);
}

/** How long one git process has printed nothing. It counts ticks, so time spent suspended is not held against git. */
export class Silence {
  private silentMs = 0;
  private readonly watch = current.getStore();
  private readonly timer: NodeJS.Timeout;

  constructor(command: string, limitMs: number, giveUp: (silentMs: number) => void) {
    this.timer = setInterval(() => {
      this.silentMs += TICK_MS;
      if (this.silentMs >= limitMs || this.watch?.tolerates(this.silentMs, command) === false) giveUp(this.silentMs);
    }, TICK_MS);
  }

  broken(): void {
    this.silentMs = 0;
  }

  end(gitWasStopped = false): void {
    clearInterval(this.timer);
    if (gitWasStopped) this.watch?.stopped(this.silentMs);
  }
}
