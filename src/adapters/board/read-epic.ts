import type { Ports, Reading } from "../../driver/ports.js";
import type { Event } from "../../epic/model/events.js";
import { DroverError } from "../../errors.js";
import type { Family, HostedTracker } from "../../trackers/hosted/contract.js";
import { commandLine } from "../../words.js";
import { adopted, checkAdoptable, isBegunBySkill } from "./adopt.js";
import { inputs, written } from "./pull.js";

type Place = Parameters<Reading["past"]>[0];

export async function readHosted(ports: Ports, tracker: HostedTracker, id: string): Promise<Reading> {
  const family = await tracker.look(id);
  return {
    tracked: (epic) => written(epic, family),
    news: (epic) => inputs(epic, family),
    past: (place) => past(ports, family, place),
  };
}

async function past(
  { remote, history, clock }: Ports,
  family: Family,
  { branch, base, tips }: Place,
): Promise<Event[]> {
  const { id } = family.epic;
  if (branch === undefined) {
    if (!isBegunBySkill(family.epic)) return [];
    const hint = `Name its branch: ${commandLine("drover", "signoff", id, "--adopt", "BRANCH")}`;
    throw new DroverError("usage", `The drive-epic skill has begun ${id}.`, hint);
  }
  const [tip, baseTip] = [tips.get(branch), tips.get(base)];
  if (branch === base) throw new DroverError("usage", `${branch} is the base branch.`, "Name the epic's own branch.");
  if (!tip || !baseTip)
    throw new DroverError("usage", `The remote has no branch ${branch}.`, "Push it, or check its name.");
  checkAdoptable(family.epic, clock.now());

  await remote.fetch([base, branch]);
  if (!(await history.commonAncestor(baseTip, tip))) {
    throw new DroverError("usage", `${branch} shares no history with ${base}.`, "Name the epic's own branch.");
  }
  const commits = await history.since(baseTip, tip);
  return adopted(
    family,
    commits[0]?.parents[0] ?? tip,
    commits.map(({ sha }) => sha),
  );
}
