import type { Epic } from "../model/state.js";
import type { Step } from "../model/steps.js";
import { leadingOffer } from "../rules/offers.js";

interface InFlight {
  /** Null for a step of the epic's own. */
  ticket: string | null;
  step: Step;
  dispatch: string;
  since: string;
  host: string;
}

/** The steps that run now. A driver that died leaves its steps on record as running, so those need `driverLives`. */
export function inFlight(epic: Epic, driverLives: boolean): InFlight[] {
  return [undefined, ...epic.tickets.values()].flatMap((ticket) =>
    (ticket ? [ticket.running, leadingOffer(ticket)?.running] : [epic.running]).flatMap((running) => {
      if (!running || !(driverLives || running.remote)) return [];
      const { step, dispatch, at: since, remote } = running;
      return { ticket: ticket?.id ?? null, step, dispatch, since, host: (remote ? ticket : epic)?.owner?.host ?? "" };
    }),
  );
}
