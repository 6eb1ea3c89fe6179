import { deadRuns } from "../driver/reconcile/dead-runs.js";
import { baseBranch, epicBranch, ticketBranch } from "../epic/model/names.js";
import { ticketOf } from "../epic/model/state.js";
import { driveCommand } from "../epic/views/drive-command.js";
import { remoteNames, remoteOf } from "../git/checkout.js";
import { withoutCredentials } from "../git/git.js";
import { workRemoteOf } from "../git/work-remote.js";
import type { Journal } from "../journal/journal.js";
import { commandLine } from "../words.js";
import type { Context } from "./context.js";

const LONGEST_WAIT_MS = 60_000;
const LOOK_EVERY_MS = 250;

/** Waits until a run on this machine has saved its work on a ticket that was just taken, and says how to go on by hand. */
export async function handOver(context: Context, journal: Journal, id: string): Promise<string[]> {
  const { clock, host } = context.ports;
  const isSaving = (): boolean =>
    host.manifests().some(({ run, dead }) => !dead && run === ticketOf(journal.epic, id).running?.run);
  const began = clock.monotonic();
  let tips = await journal.refresh();
  while (isSaving() && clock.monotonic() - began < LONGEST_WAIT_MS) {
    await clock.sleep(LOOK_EVERY_MS);
    tips = await journal.refresh();
  }

  const { epic } = journal;
  const branch = ticketBranch(epic, id);
  const own = [branch, epicBranch(epic)].find((name) => tips.has(name));
  const team = context.config.remote ?? ".";
  const work = workRemoteName(context) ?? team;
  return [
    ...unsaved(context, journal, id),
    `To do ${id} by hand:`,
    `  ${commandLine("git", "fetch", own ? work : team, own ?? baseBranch(epic))}`,
    `  ${commandLine("git", "switch", "--detach", "FETCH_HEAD")}`,
    "Commit your work. Then:",
    `  ${commandLine("git", "push", work, `HEAD:refs/heads/${branch}`)}`,
    `  ${commandLine("drover", "hand-back", epic.id, id)}`,
  ];
}

function unsaved({ ports, policy }: Context, { epic }: Journal, id: string): string[] {
  const { running } = ticketOf(epic, id);
  if (!running) return [];
  return deadRuns(ports).has(running.run)
    ? [
        `The driver died in a step of this ticket. To start from that step's work, first run: ${driveCommand(epic, policy)}`,
      ]
    : [
        "A step is still on record as running. Its work is pushed when it stops: wait until `drover status` shows none.",
      ];
}

function workRemoteName({ checkout, config }: Context): string | undefined {
  const work = workRemoteOf(checkout, remoteOf(checkout, config.remote), config.workRemote);
  return work && (remoteNames(checkout).find((name) => name === config.workRemote) ?? withoutCredentials(work.url));
}
