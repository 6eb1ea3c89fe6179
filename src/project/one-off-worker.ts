import { logFolder } from "../adapters/local-workers.js";
import type { AgentOutcome } from "../agents/contract.js";
import type { HookName, HookOutcome, Posting, Staged, Worktree } from "../driver/ports.js";
import { OwnManifest } from "../driver/run/own-manifest.js";
import { WorktreeLanes } from "../driver/run/worktree-lanes.js";
import { known } from "../epic/model/state.js";
import type { Casting } from "../epic/rules/tiers.js";
import type { Tips } from "../journal/port.js";
import type { Briefing } from "../prompts/briefing.js";
import type { ShellOutcome } from "../workers/contract.js";
import type { Context } from "./context.js";
import { placeOf } from "./signoff.js";

/** These manifests name no epic, so that `chooseEpics` never takes one for a dead run of an epic. */
const NO_EPIC = "";
const WORKTREE = "errand";

/** Workers outside any run: they have no lease and no journal, and nothing that they write is kept. */
export interface OneOffWorkers {
  /** A fresh worktree, in place of the last. */
  checkOut(sha: string): Promise<Worktree>;
  agent(worktree: Worktree, briefing: Briefing, casting: Casting): Promise<AgentOutcome>;
  shell(worktree: Worktree, name: "setup" | "verify", command: string): Promise<ShellOutcome>;
  hook(worktree: Worktree, name: HookName, staged: Staged): Promise<HookOutcome>;
  /** The folder with the output of its workers. */
  logs: string;
}

/** Its workers are in a manifest, so that the next driver stops any that outlive this process. */
export async function withOneOffWorkers<T>(
  { ports, config, home }: Context,
  epic: string,
  signal: AbortSignal,
  use: (workers: OneOffWorkers) => Promise<T>,
): Promise<T> {
  const run = ports.id();
  const manifest = new OwnManifest(ports.host, run, NO_EPIC);
  const lanes = new WorktreeLanes(ports, config, manifest);
  let dispatches = 0;
  let base: string | undefined;

  async function post<Outcome>(worktree: Worktree, start: (posting: Posting) => Promise<Outcome>): Promise<Outcome> {
    const dispatch = `${run}/${++dispatches}`;
    const enlist: Posting["enlist"] = (worker) =>
      manifest.setWorker(dispatch, { ticket: null, step: "probe", dispatch, worker, start: null });
    const outcome = await start({ epic, dispatch, worktree: worktree.path, lane: lanes.of(WORKTREE), signal, enlist });
    manifest.setWorker(dispatch, null);
    return outcome;
  }

  manifest.setClaim(null);
  try {
    return await use({
      async checkOut(sha) {
        base = sha;
        await lanes.prepare(WORKTREE);
        return ports.worktrees.create(run, WORKTREE, sha);
      },
      agent: (worktree, briefing, casting) =>
        post(worktree, (at) => ports.workers.agent(briefing, casting, { ...at, base })),
      shell: (worktree, step, command) =>
        post(worktree, (at) => {
          lanes.oweTeardown(WORKTREE, at);
          return ports.workers.shell(step, command, at);
        }),
      hook: (worktree, name, staged) =>
        post(worktree, (at) => known(ports.hooks, "commit.hooks").run(name, staged, at)),
      logs: logFolder(home, epic, run),
    });
  } finally {
    await lanes.close();
    await manifest.close();
  }
}

/** The branch that a new epic would be cut from, and its tip, which is then in Drover's clone. */
export async function fetchBase(context: Context, tips: Tips): Promise<{ base: string; sha: string }> {
  const { base } = await placeOf(context, tips);
  await context.ports.remote.fetch([base]);
  return { base, sha: known(tips.get(base), "a base") };
}
