import { suppose } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { type Epic, headOf, isOver, ticketOf } from "../../epic/model/state.js";
import { listedAs, offerAgain, ownCommits } from "../../epic/rules/offered-branch.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import { revertFound } from "../../epic/rules/reverts.js";
import type { Tips } from "../../journal/port.js";
import { holds } from "../offering/rebuild.js";
import { standingOf } from "../offering/take-in.js";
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
  return (await revertsBetween(setting, epic, from, tip)).filter(({ type }) => type === "reverted");
}

/** For those who only look: what the next drive will record, if a person has reverted a ticket on the offered branch. */
export async function offeredReverts(setting: Setting, epic: Epic, tips: Tips): Promise<Event[]> {
  const { offered } = epic;
  const tip = offered && tips.get(listedAs(offered.branch, setting.policy));
  if (!tip || isOver(epic) || ownCommits(epic, offered.branch).includes(tip)) return [];
  const standing = await standingOf(setting, epic, offered.branch, tips);
  const reverts = standing.kind === "pushed" ? await revertsBetween(setting, epic, standing.from, tip) : [];
  return reverts.length > 0 ? [...offerAgain(epic), ...reverts] : [];
}

/** The tickets that these commits leave reverted, and the holds that follow. */
async function revertsBetween(setting: Setting, epic: Epic, from: string, tip: string): Promise<Event[]> {
  const found = await foundCommits(setting, epic, await setting.ports.history.since(from, tip), "offered");
  const after = suppose(epic, found(epic), "");
  return [...after.tickets.values()].flatMap(({ id, reverted }): Event[] =>
    // One that awaits a proof was put back.
    reverted?.by && !ticketOf(epic, id).reverted && !awaitsProof(after, id)
      ? revertFound(epic, ticketOf(epic, id), reverted.by)
      : [],
  );
}
