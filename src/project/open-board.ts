import { HostedBoard } from "../adapters/board/board.js";
import { SIGNED_OFF } from "../adapters/board/labels.js";
import type { Ports } from "../driver/ports.js";
import { messageOf } from "../errors.js";
import type { HostedTracker } from "../trackers/hosted/contract.js";
import type { Context } from "./context.js";
import { signoff } from "./signoff.js";

/** The ports that a hosted tracker adds or extends. */
export function hostedPorts(context: Context, tracker: HostedTracker): Pick<Ports, "board" | "notify"> {
  const { config, policy, ports } = context;
  const { notify, report, clock } = ports;
  const board = new HostedBoard({
    tracker,
    clock,
    warn: (text) => report({ type: "note", text }),
    policy,
    artifacts: config.artifacts,
    humanContact: config.humanContact,
    signOff: (epic) => signoff(context, epic, { by: { kind: "observer", name: `the label ${SIGNED_OFF}` } }),
  });
  return {
    board,
    async notify(escalation) {
      // The tracker may be the very thing that is down, and must not hold back the other channels.
      await board.escalate(escalation).catch((error: unknown) => {
        report({ type: "note", text: `The tracker was not told: ${messageOf(error)}` });
      });
      await notify(escalation);
    },
  };
}
