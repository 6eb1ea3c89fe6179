import { type Check, type Finding, failureOf, SUBJECTS, type Subject, unchecked } from "./check.js";

export interface Examination {
  skip: Subject[];
  signal: AbortSignal;
  /** Called as each check ends. */
  report(check: Check): void;
}

/** Runs checks one by one. One that throws has failed, and one that `needs` a failed one is not run. */
export class Checklist {
  private readonly checks: Check[] = [];

  constructor(private readonly examination: Examination) {}

  async check(name: Subject, needs: Subject[], run: () => Promise<Finding | AsyncIterable<Finding>>): Promise<void> {
    const excuse = this.excuse(name, needs);
    try {
      const found = excuse ? unchecked(excuse) : await run();
      for await (const finding of "state" in found ? [found] : found) this.add(name, finding);
    } catch (error) {
      this.add(name, failureOf(error));
    }
  }

  /** A check that later ones take a value from. */
  async obtain<T>(
    name: Subject,
    needs: Subject[],
    get: () => Promise<T>,
    describe: (value: T) => Finding,
  ): Promise<T | undefined> {
    let value: T | undefined;
    await this.check(name, needs, async () => {
      value = await get();
      return describe(value);
    });
    return value;
  }

  /** Every check, with those that were never reached. */
  close(): Check[] {
    for (const name of SUBJECTS.filter((subject) => !this.checks.some((check) => check.name === subject)))
      this.add(name, unchecked(this.excuse(name, ["git", "config"]) ?? "It was not reached."));
    return this.checks;
  }

  private excuse(name: Subject, needs: Subject[]): string | undefined {
    if (this.examination.skip.includes(name)) return "Skipped, as you asked.";
    if (this.examination.signal.aborted) return "Stopped before this check.";
    const broken = this.checks.find((check) => check.state === "failed" && needs.includes(check.name));
    return broken && `It cannot be checked until ${broken.name} passes.`;
  }

  private add(name: Subject, finding: Finding): void {
    const check = { name, ...finding };
    this.checks.push(check);
    this.examination.report(check);
  }
}
