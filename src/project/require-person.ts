import { dirname, sep } from "node:path";
import { DroverError } from "../errors.js";
import { familyOf, markVariable } from "../workers/family.js";
import { processes, thisBoot } from "../workers/process-identity.js";
import type { Context } from "./context.js";

/**
 * Keeps an agent from using a person's command by mistake. It is no security boundary: a worker has the user's rights.
 */
export function refuseOwnWorker(context: Context, decision: string): void {
  if (!isOwnWorker(context)) return;
  throw new DroverError(
    "denied",
    `Only a person may ${decision}, and this is one of Drover's workers or worktrees.`,
    "A worker returns `questions` or `blocked`. A person runs this from their own checkout, with no DROVER_WORKER set.",
  );
}

/** Only this project's workers are refused, so a `verify` may run Drover in test repositories of its own. */
function isOwnWorker({ checkout, home, ports }: Context): boolean {
  if (checkout.root.startsWith(dirname(home) + sep)) return true;
  // With no mark to say whose worker it is, it may be this project's.
  if (process.env.DROVER_WORKER === "1" && !Object.keys(process.env).some((name) => name.startsWith(markVariable(""))))
    return true;
  // Also looks at parent processes, because an MCP client starts its servers with most of the environment cleared.
  const workers = ports.host.manifests().flatMap(({ jobs }) => jobs.map(({ worker }) => worker));
  const running = workers.length > 0 ? processes.list() : [];
  return workers
    .filter(({ bootId }) => bootId === thisBoot())
    .some((worker) => familyOf(worker, running, [], false).some(({ pid }) => pid === process.pid));
}
