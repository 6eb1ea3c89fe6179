import { cpSync, mkdirSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { short } from "../epic/model/names.js";
import { DroverError, messageOf } from "../errors.js";
import type { Context } from "../project/context.js";
import { fetchBase, withOneOffWorkers } from "../project/one-off-worker.js";
import { fromTop } from "../project-paths.js";
import { type Decomposed, decompose } from "./decompose.js";
import { epicTitle } from "./draft-files.js";
import { freeEpicId } from "./epic-id.js";
import { protectedPathNotes } from "./protected-paths.js";

const MAX_GOAL_KIB = 64;

export interface Planned extends Decomposed {
  epic: string;
  /** Where the files are, from the repository's root. */
  folder: string;
  /** The branch that the agent read, and its commit. */
  base: string;
  sha: string;
}

interface Request {
  goal: string;
  epic?: string;
  signal: AbortSignal;
}

/** Has an agent draft an epic from the base branch. It adds one new folder to the working tree, and pushes nothing. */
export async function plan(context: Context, { goal, epic: wanted, signal }: Request): Promise<Planned> {
  checkGoal(goal);
  const { config, checkout, ports } = context;
  const epics = resolve(
    checkout.root,
    config.tracker.kind === "files" ? config.tracker.dir : fromTop(config.folder, "epics"),
  );
  const tips = await ports.remote.tips();
  const epic = freeEpicId(epics, tips, context.config.branches.epic, wanted);
  const { base, sha } = await fetchBase(context, tips);
  ports.report({ type: "note", text: `An agent is reading ${base} at ${short(sha)}, to draft ${epic}.` });

  return withOneOffWorkers(context, epic, signal, async (oneOff) => {
    const decomposed = await decompose(context, oneOff, { epic, goal, sha });
    for (const text of protectedPathNotes(config, decomposed.tickets)) ports.report({ type: "note", text });
    const folder = relative(checkout.root, join(epics, epic));
    const draft = join(oneOff.logs, epic);
    try {
      mkdirSync(epics, { recursive: true });
      // This fails if someone has taken the name since it was chosen.
      mkdirSync(join(epics, epic));
      cpSync(draft, join(epics, epic), { recursive: true, force: false, errorOnExist: true });
    } catch (cause) {
      const hint = `The draft is kept. Copy it from ${draft}`;
      throw new DroverError("failure", `Cannot write ${folder}: ${messageOf(cause)}.`, hint, { cause });
    }
    return { epic, folder, base, sha, ...decomposed };
  });
}

function checkGoal(goal: string): void {
  if (Buffer.byteLength(goal) > MAX_GOAL_KIB * 1024) {
    const hint = "Commit the detail to the repository, and name that file in the goal.";
    throw new DroverError("usage", `The goal is past the limit of ${MAX_GOAL_KIB} KiB.`, hint);
  }
  if (!epicTitle(goal)) throw new DroverError("usage", "The goal is empty.", "Say what you want built.");
}
