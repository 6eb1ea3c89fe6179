import type { Clock } from "../clock.js";

const TTL_MS = 600_000;

/** Answers that seldom change, such as who has which rights. Each is kept for ten minutes, and a failure not at all. */
export class Memo<T> {
  private readonly known = new Map<string, { answer: Promise<T>; at: number }>();

  constructor(private readonly clock: Clock) {}

  of(key: string, ask: () => Promise<T>): Promise<T> {
    const known = this.known.get(key);
    if (known && this.clock.now() - known.at < TTL_MS) return known.answer;
    const answer = ask();
    this.known.set(key, { answer, at: this.clock.now() });
    answer.catch(() => this.known.delete(key));
    return answer;
  }
}
