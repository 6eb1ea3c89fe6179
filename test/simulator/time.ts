export const DAWN = Date.UTC(2030, 0, 1);

export interface Timer {
  at: number;
  fire(): void;
}

const settled = Promise.resolve();

/** Virtual time. It moves only when all code has run as far as it can. */
export class Time {
  now = DAWN;
  /** The soonest is last. */
  private readonly timers: Timer[] = [];

  after(ms: number, fire: () => void): Timer {
    const timer = { at: this.now + Math.max(0, ms), fire };
    let index = this.timers.length;
    for (; index > 0 && this.timers[index - 1].at <= timer.at; index--) this.timers[index] = this.timers[index - 1];
    this.timers[index] = timer;
    return timer;
  }

  cancel(timer: Timer): void {
    const index = this.timers.indexOf(timer);
    if (index >= 0) this.timers.splice(index, 1);
  }

  /** Fires timers until `done`. False if there is none left, or if `done` has not come after `limit` of them. */
  run(done: () => boolean, limit: number): Promise<boolean> {
    return new Promise((resolve, reject) => {
      let fired = 0;
      // A tick that is queued from a promise job runs once every other promise job has.
      const queue = () => process.nextTick(step);
      const step = () => {
        try {
          if (done()) return resolve(true);
          const timer = fired++ < limit && this.timers.pop();
          if (!timer) return resolve(false);
          this.now = timer.at;
          timer.fire();
          settled.then(queue);
        } catch (error) {
          reject(error);
        }
      };
      settled.then(queue);
    });
  }
}
