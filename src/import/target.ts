import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { DroverError } from "../errors.js";
import { namesIn } from "../files.js";
import { checkId } from "../trackers/graph.js";
import { claimId, safeId } from "./ids.js";
import { RECEIPT, type Receipt, readReceipt } from "./receipt.js";

export type Origin = Pick<Receipt, "format" | "source" | "name">;

/** The folder that an import writes. */
export interface Target {
  epic: string;
  folder: string;
  /** The folder, from the repository's root. */
  shown: string;
  receipt: Receipt | undefined;
}

/** The `wanted` epic, or else the one that this list went to before, or else a new one named after the list. */
export function targetOf(root: string, dir: string, origin: Origin, wanted: string | undefined): Target {
  const home = resolve(root, dir);
  const epics = namesIn(home).sort();
  const target = (epic: string): Target => {
    const folder = join(home, epic);
    const shown = relative(root, folder);
    return { epic, folder, shown, receipt: existsSync(join(folder, RECEIPT)) ? readReceipt(folder, shown) : undefined };
  };
  // OpenSpec puts a date before the name of a change that it archives.
  const isSameList = ({ source, name }: Origin): boolean =>
    source === origin.source ? name === origin.name : !existsSync(resolve(root, source)) && origin.name.endsWith(name);

  if (wanted === undefined) {
    const earlier = epics.flatMap((epic) => unlessDamaged(() => target(epic), epic === safeId(origin.name, "")));
    const taken = new Set(epics.map((epic) => epic.toLowerCase()));
    const same = earlier.find(({ receipt }) => receipt?.source === origin.source && receipt.name === origin.name);
    return same ?? target(claimId(safeId(origin.name, origin.format), taken));
  }
  checkId(wanted, "--epic");
  const rival = epics.find((epic) => epic !== wanted && epic.toLowerCase() === wanted.toLowerCase());
  const found = target(rival ?? wanted);
  const { folder, receipt } = found;
  if (!rival && (receipt ? isSameList(receipt) : namesIn(folder).length === 0)) return found;
  const why = rival
    ? "whose id differs only in case"
    : receipt
      ? `made from ${receipt.source} (${receipt.name})`
      : "which no import made";
  throw new DroverError(
    "usage",
    `There is already an epic ${found.epic}, ${why}.`,
    "Name another with --epic, or leave that out.",
  );
}

/** Another epic's damaged receipt is no reason to refuse this list. */
function unlessDamaged(open: () => Target, matters: boolean): Target[] {
  try {
    return [open()];
  } catch (error) {
    if (matters || !(error instanceof DroverError)) throw error;
    return [];
  }
}
