import { known } from "../../epic/model/state.js";
import { DroverError } from "../../errors.js";
import type { Context } from "../context.js";
import { signoff } from "../signoff.js";
import { command, rule } from "../steer.js";
import type { Report, Settlement } from "./contract.js";

/** Does what the matching command does, if the card that the person saw still stands in `report`. */
export async function settle(context: Context, report: Report, { digest, action, text }: Settlement): Promise<unknown> {
  const { epic, cards } = report;
  const card = cards.find((each) => each.digest === digest);
  if (!card) {
    throw new DroverError("denied", "This has changed since the page showed it.", "Nothing was written. Look again.");
  }
  if (!card.actions.includes(action)) {
    throw new DroverError("usage", `"${action}" does not settle this.`, `Run: ${card.command}`);
  }
  switch (action) {
    case "signoff":
      return signoff(context, epic);
    case "answer":
      return command(context, epic, { command: "answer", ticket: known(card.ticket, "a ticket that asks"), text });
    case "unblock":
    case "lift":
      return command(context, epic, { command: "unblock", ticket: card.ticket ?? undefined, note: text.trim() });
    case "allow":
      return command(context, epic, { command: "allow", ticket: known(card.ticket, "a ticket that a guard stopped") });
    case "resume":
      return command(context, epic, { command: "resume" });
    case "revise":
      return command(context, epic, { command: "revise", text });
    case "approve":
    case "reject":
    case "redirect":
      return rule(context, known(card.sha, "a merge to rule on"), action === "redirect" ? `redirect:${text}` : action);
  }
}
