import { isoTime } from "../clock.js";
import { messageOf } from "../errors.js";
import type { Ports } from "./ports.js";

export type Beat = (outcome: string, everyMs: number) => Promise<void>;

/** Refreshes the heartbeat if the outcome is new, or the last beat is older than `everyMs`. A failure stops nothing. */
export function heart({ remote, clock, host, report }: Ports): Beat {
  let last = { kind: "", at: 0 };
  return async (outcome, everyMs) => {
    const kind = outcome.slice(0, outcome.indexOf(":"));
    if (kind === last.kind && clock.now() - last.at < everyMs) return;
    last = { kind, at: clock.now() };
    await remote.beat({ at: isoTime(last.at), host: host.name, outcome }).catch((error: unknown) => {
      report({ type: "note", text: `The heartbeat was not refreshed: ${messageOf(error)}` });
    });
  };
}
