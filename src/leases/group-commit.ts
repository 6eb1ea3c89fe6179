import { setImmediate } from "node:timers/promises";
import type { Answer, Answers, LeaseCommand } from "./rules/commands.js";
import type { Store } from "./store.js";

interface Waiting {
  command: LeaseCommand;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** Makes `submit` from `commit`, which is called one batch at a time. Commands that wait share the next commit. */
export function groupCommit(commit: (commands: LeaseCommand[]) => Promise<Answer[]>, maxBatch = 1024): Store["submit"] {
  const queue: Waiting[] = [];
  let draining = false;

  function nextBatch(): Waiting[] {
    // A change of settings is decided alone.
    const configure = queue.slice(0, maxBatch).findIndex(({ command }) => command.op === "configure");
    return queue.splice(0, configure < 0 ? maxBatch : Math.max(configure, 1));
  }

  async function drain(): Promise<void> {
    draining = true;
    while (queue.length > 0) {
      // Callers who were just answered get to ask again before the next batch closes.
      await setImmediate();
      const batch = nextBatch();
      try {
        const answers = await commit(batch.map(({ command }) => command));
        for (const [index, answer] of answers.entries()) batch[index]?.resolve(answer);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    draining = false;
  }

  return <C extends LeaseCommand>(command: C) =>
    new Promise<Answers[C["op"]]>((resolve, reject) => {
      queue.push({ command, resolve: resolve as Waiting["resolve"], reject });
      if (!draining) void drain();
    });
}
