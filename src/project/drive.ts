import { openAgent } from "../agents/open.js";
import type { Config } from "../config/config.js";
import { noConfigFile } from "../config/load.js";
import { activeEpics } from "../driver/active-epic.js";
import { type DriveRequest, drive } from "../driver/drive.js";
import type { Driven } from "../driver/driven.js";
import type { Progress } from "../driver/ports.js";
import { type WorkOptions, work } from "../driver/work.js";
import { isLeftToOthers } from "../epic/rules/drive-flags.js";
import { LOCAL } from "../git/work-remote.js";
import { epicsIn } from "../journal/journal.js";
import type { Context } from "./context.js";

export { branchToMerge } from "../epic/rules/offered-branch.js";
export type { Driven, DriveRequest, WorkOptions };

type Report = (progress: Progress) => void;

/** Runs the driver, and tells `report` of each thing as it happens. */
export async function driveEpic(context: Context, request: DriveRequest, report: Report): Promise<Driven> {
  const run = (): Promise<Driven> => drive(reportingTo(context, report), request);
  if (context.config.evidence === undefined) return run();
  return (await import("./evidence.js")).whileExporting(context, report, run);
}

/** Runs a remote worker, and tells `report` of each thing as it happens. */
export async function workOnEpic(context: Context, options: WorkOptions, report: Report): Promise<Driven> {
  if (context.guess) throw noConfigFile(context.checkout.root);
  const worked = await work(reportingTo(context, report), options);
  const isAlone = worked.exit === "no-op" && context.config.workRemote === LOCAL;
  if (!isAlone || epicsIn(await context.ports.remote.tips()).length > 0) return worked;
  const why = 'With "workRemote: local", only the checkout that signed an epic off has its journal.';
  return { ...worked, reason: `${worked.reason} ${why} Other machines need a work remote that they can reach.` };
}

/** Whether the last drive of the epic, or of any active one, had `--no-deliver`. A fault is left for the drive to report. */
export async function leavesCodeToOthers({ ports, policy }: Context, id?: string): Promise<boolean> {
  const journals = await activeEpics(ports, id, policy.maxEpics).catch(() => []);
  return Array.isArray(journals) && journals.some(({ epic }) => isLeftToOthers(epic, policy));
}

/** The accounts that pay for the agents. */
export function payersOf({ roles, fallback = [] }: Config): string {
  const payers = Object.values(roles).map(({ agent }) => openAgent(agent).payer);
  return [...new Set([...payers, ...fallback.map((agent) => `at a usage limit, ${openAgent(agent).payer}`)])].join(
    "; ",
  );
}

function reportingTo(context: Context, report: Report): Context {
  return { ...context, ports: { ...context.ports, report } };
}
