import { suppose } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { type Epic, headOf, isOver, known, ticketOf } from "../../epic/model/state.js";
import { listedAs, offerAgain, ownCommits } from "../../epic/rules/offered-branch.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import { revertFound } from "../../epic/rules/reverts.js";
import type { Tips } from "../../journal/port.js";
import { holds } from "../offering/rebuild.js";
import { standingOf } from "../offering/take-in.js";
import type { Commit, History } from "../ports.js";
import type { Setting } from "../run/run.js";
import { foundCommits } from "./found-commits.js";
import { lackedBy } from "./lacked-tickets.js";

/**
 * The tickets that `base` lacks, though a person has merged the epic into it. No audit follows that merge, and the
 * branch on which they were reverted may be gone, or may never have been pushed.
 */
export async function lastReverts(setting: Setting, epic: Epic, base: string, tips: Tips): Promise<Event[]> {
  const { history, remote } = setting.ports;
  const branch = listedBranch(setting, epic);
  const [from, tip] = [epic.offered?.sha ?? headOf(epic), tips.get(branch)];
  await remote.fetch([...new Set([branch, epicBranch(epic), baseBranch(epic)])]);
  const { lacked, differing } = await lackedBy(setting, epic, base);
  const isMerged =
    tip && tip !== from && (await holds(history, tip, from)) && (await history.landing(tip, base)) === "landed";
  if (!isMerged && differing.length === 0) return [];
  const commits = isMerged ? await history.since(from, tip) : await revertsIn(history, epic, from, base);
  // After a rebase or a squash, a commit that puts a ticket back no longer names the one that took it out.
  const named = (await revertsBy(setting, epic, commits)).flatMap((event) =>
    event.type === "reverted" && (isMerged || differing.includes(event.ticket)) ? event : [],
  );
  const unnamed = lacked.filter((id) => !named.some(({ ticket }) => ticket === id));
  return [...named, ...unnamed.map((ticket): Event => ({ type: "reverted", ticket, sha: base }))];
}

/**
 * Whether a person has squashed or rebased the epic into `base` without some of its tickets. Only a branch that they
 * have deleted tells that from a wish to have a part of it early.
 */
export async function wasMergedInPart(setting: Setting, epic: Epic, base: string, tips: Tips): Promise<boolean> {
  const { history, offering } = setting.ports;
  const { offered, finish, artifacts } = epic;
  if (!finish || finish.empty || finish.base === base || tips.has(listedBranch(setting, epic))) return false;
  const { lacked, rest } = await lackedBy(setting, epic, base);
  const cut = rest && lacked.length > 0 && (await history.commonAncestor(rest.of, base));
  if (!cut) return false;
  const leftOut = offered && !offered.keepArtifacts ? artifacts.map(({ path }) => path) : [];
  const sha = await history.commit(await offering.tree(rest.sha, cut, leftOut), [cut], `What is left of ${epic.id}`);
  return (await history.differ(sha, cut)) && (await history.landing(sha, base)) === "landed";
}

function listedBranch({ policy }: Setting, epic: Epic): string {
  return epic.offered ? listedAs(epic.offered.branch, policy) : epicBranch(epic);
}

/** The commits that call themselves reverts: on `base`, and after `from` on the branch that was merged into it. */
async function revertsIn(history: History, epic: Epic, from: string, base: string): Promise<Commit[]> {
  const isHeld = await holds(history, base, from);
  const commits = await history.since(isHeld ? from : known(epic.finish, "a base sync").base, base);
  for (const { parents } of isHeld ? commits : []) {
    const [, merged] = parents;
    if (!merged || !(await holds(history, merged, from))) continue;
    commits.unshift(...(await history.since(from, merged)));
    break;
  }
  return commits.filter(({ reverts }) => reverts.length > 0);
}

/** For those who only look: what the next drive will record, if a person has reverted a ticket on the offered branch. */
export async function offeredReverts(setting: Setting, epic: Epic, tips: Tips): Promise<Event[]> {
  const { offered } = epic;
  const tip = offered && tips.get(listedAs(offered.branch, setting.policy));
  if (!tip || isOver(epic) || ownCommits(epic, offered.branch).includes(tip)) return [];
  const standing = await standingOf(setting, epic, offered.branch, tips);
  const reverts =
    standing.kind === "pushed"
      ? await revertsBy(setting, epic, await setting.ports.history.since(standing.from, tip))
      : [];
  return reverts.length > 0 ? [...offerAgain(epic), ...reverts] : [];
}

/** The tickets that these commits leave reverted, and the holds that follow. */
async function revertsBy(setting: Setting, epic: Epic, commits: Commit[]): Promise<Event[]> {
  const found = await foundCommits(setting, epic, commits, "offered");
  const after = suppose(epic, found(epic), "");
  return [...after.tickets.values()].flatMap(({ id, reverted }): Event[] =>
    // One that awaits a proof was put back.
    reverted?.by && !ticketOf(epic, id).reverted && !awaitsProof(after, id)
      ? revertFound(epic, ticketOf(epic, id), reverted.by)
      : [],
  );
}
