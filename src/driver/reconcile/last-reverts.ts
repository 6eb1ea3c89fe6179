import { suppose } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { type Epic, headOf, ticketOf } from "../../epic/model/state.js";
import { listedAs } from "../../epic/rules/offered-branch.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import type { Tips } from "../../journal/port.js";
import { holds } from "../offering/rebuild.js";
import type { Setting } from "../run/run.js";
import { foundCommits } from "./found-commits.js";

/** The tickets that a person reverted on the branch which they then merged into `base`. No audit follows that merge. */
export async function lastReverts(setting: Setting, epic: Epic, base: string, tips: Tips): Promise<Event[]> {
  const { history, remote } = setting.ports;
  const { offered } = epic;
  const branch = offered ? listedAs(offered.branch, setting.policy) : epicBranch(epic);
  const [from, tip] = [offered?.sha ?? headOf(epic), tips.get(branch)];
  if (!tip || tip === from) return [];
  await remote.fetch([...new Set([branch, epicBranch(epic), baseBranch(epic)])]);
  if (!(await holds(history, tip, from)) || (await history.landing(tip, base)) !== "landed") return [];
  const found = await foundCommits(setting, epic, await history.since(from, tip), "offered");
  const after = suppose(epic, found(epic), "");
  return [...after.tickets.values()].flatMap(({ id, reverted }): Event[] =>
    // One that awaits a proof was put back.
    reverted?.by && !ticketOf(epic, id).reverted && !awaitsProof(after, id)
      ? [{ type: "reverted", ticket: id, sha: reverted.by }]
      : [],
  );
}
