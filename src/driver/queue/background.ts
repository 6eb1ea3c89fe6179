/** Work that goes on while a step waits in the queue. One piece runs at a time. */
export class Background {
  private current: { stop: AbortController; over: Promise<void> } | undefined;
  private failure: { error: unknown } | undefined;

  /** `onEnd` is called when a piece has ended, however it did. */
  constructor(private readonly onEnd: () => void) {}

  /** One that was asked to stop is busy until it has. */
  get isBusy(): boolean {
    return this.current !== undefined;
  }

  start(work: (signal: AbortSignal) => Promise<void>): void {
    const stop = new AbortController();
    const over = work(stop.signal)
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .then(() => {
        this.current = undefined;
        this.onEnd();
      });
    this.current = { stop, over };
  }

  /** The promise never rejects: `check` throws what the work threw. */
  async stop(): Promise<void> {
    this.current?.stop.abort();
    await this.current?.over;
  }

  check(): void {
    if (this.failure) throw this.failure.error;
  }
}
