import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import type { Epic } from "../../epic/model/state.js";
import { unreportedCommits } from "../../epic/rules/proofs.js";
import type { Ports } from "../ports.js";

/** The record of agents' commits that are on the base at `base`. It runs no git while the base is where the epic left it. */
export async function commitsOnBase({ history, remote }: Ports, epic: Epic, base: string): Promise<Event[]> {
  const { cut } = epic;
  const wanted = unreportedCommits(epic);
  if (!cut || base === cut || wanted.length === 0) return [];
  const isHere = async (): Promise<boolean> => (await history.has(base)) && history.has(cut);
  if (!(await isHere())) {
    await remote.fetch([baseBranch(epic), epicBranch(epic)]);
    if (!(await isHere())) return [];
  }
  const gained = new Set(await history.between(cut, base));
  const found = wanted.filter(({ sha }) => gained.has(sha));
  const onBase = found.filter((commit) => commit === found.find(({ ticket }) => ticket === commit.ticket));
  return onBase.length > 0 ? [{ type: "escalated", key: "on-base", onBase }] : [];
}
