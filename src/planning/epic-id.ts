import { DroverError } from "../errors.js";
import { namesIn } from "../files.js";
import { epicsIn } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import { checkId } from "../trackers/graph.js";

/** The `wanted` id, or else one past the highest E-number. An id is taken by a folder, a journal or an epic branch. */
export function freeEpicId(folder: string, tips: Tips, pattern: string, wanted?: string): string {
  const named = new RegExp(`^${pattern.replaceAll(".", "\\.").replace("{epic}", "([^/]+)")}(/|$)`);
  const branches = [...tips.keys()].flatMap((branch) => named.exec(branch)?.[1] ?? []);
  const taken = [...namesIn(folder), ...epicsIn(tips), ...branches];
  const next = `E${1 + Math.max(0, ...taken.map((id) => Number(/^E(\d{1,9})$/i.exec(id)?.[1] ?? 0)))}`;
  if (wanted === undefined) return next;
  checkId(wanted, "--epic");
  const rival = taken.find((id) => id.toLowerCase() === wanted.toLowerCase());
  if (rival === undefined) return wanted;
  throw new DroverError(
    "usage",
    `There is already an epic ${rival}, and a plan overwrites nothing.`,
    `Name another, or leave out --epic to get ${next}.`,
  );
}
