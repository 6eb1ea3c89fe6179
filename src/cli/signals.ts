import { once } from "node:events";
import { printProgress } from "./output.js";

/** Aborts at Ctrl-C, SIGTERM or a closed terminal. A second signal ends the process at once, which is safe too. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const names = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  let firstAt = 0;
  for (const name of names) {
    process.on(name, () => {
      // npm passes on the signal that the terminal has already sent to the whole group.
      if (controller.signal.aborted && Date.now() - firstAt > 500) process.exit(1);
      if (controller.signal.aborted) return;
      firstAt = Date.now();
      controller.abort();
      if (name !== "SIGHUP") printProgress("Stopping the workers and saving their work.");
    });
  }
  return controller.signal;
}

/** For a server, which has no workers to stop. Call it before the address is printed, so that no signal is missed. */
export function untilStopped(): Promise<unknown> {
  return Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
}
