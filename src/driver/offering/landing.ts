import { epicBranch } from "../../epic/model/names.js";
import type { OfferedBranch } from "../../epic/model/offered.js";
import { type Epic, known } from "../../epic/model/state.js";
import { listedAs } from "../../epic/rules/offered-branch.js";
import type { Tips } from "../../journal/port.js";
import type { History } from "../ports.js";
import type { Setting } from "../run/run.js";
import { holds } from "./rebuild.js";

/** Whether `base`, which has been fetched, has what was last offered, by any method; or would conflict with it. */
export async function offeredLanding(
  setting: Setting,
  epic: Epic,
  base: string,
  tips: Tips,
): ReturnType<History["landing"]> {
  const { history, remote } = setting.ports;
  const offered = known(epic.offered, "an offered branch");
  // Every base has all the changes of an epic that made none.
  if (offered.sha === offered.base) return "open";
  const listed = listedAs(offered.branch, setting.policy);
  await remote.fetch([listed, epicBranch(epic)]);
  const sha = (await history.has(offered.sha)) ? offered.sha : await standIn(setting, epic, offered);
  // So it has those of one whose changes were all reverted.
  if (sha && !(await history.differ(sha, offered.base))) return (await holds(history, base, sha)) ? "landed" : "open";
  const landing = sha ? await history.landing(sha, base) : "open";
  const tip = tips.get(listed);
  if (landing === "landed" || !tip || tip === offered.sha || !(await holds(history, tip, offered.sha))) return landing;
  // A person pushed to it, and may have merged it before any drive saw that.
  return (await history.landing(tip, base)) === "landed" ? "landed" : landing;
}

/** For a clone that never saw the offered branch, which is gone: one commit with the same changes. */
async function standIn({ ports }: Setting, epic: Epic, offered: OfferedBranch): Promise<string | undefined> {
  if (!(await ports.history.has(offered.of))) return undefined;
  const leftOut = offered.keepArtifacts ? [] : epic.artifacts.map(({ path }) => path);
  const tree = await ports.offering.tree(offered.of, offered.base, leftOut);
  return ports.history.commit(tree, [offered.base], `What ${offered.branch} held`);
}
