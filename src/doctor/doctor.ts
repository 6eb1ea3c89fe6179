import { CONFIG_FILE } from "../config/project-folder.js";
import { short } from "../epic/model/names.js";
import { known } from "../epic/model/state.js";
import { withoutCredentials } from "../git/git.js";
import type { Tips } from "../journal/port.js";
import type { Context } from "../project/context.js";
import { fetchBase, type OneOffWorkers, withOneOffWorkers } from "../project/one-off-worker.js";
import { openContext } from "../project/open.js";
import { fromTop } from "../project-paths.js";
import { checkSandbox, checkSetup, checkVerify, type Site } from "./build.js";
import { type Check, passed } from "./check.js";
import { Checklist, type Examination } from "./checklist.js";
import { checkContents } from "./contents.js";
import { checkEvidence } from "./evidence.js";
import { checkGit, checkSigning, checkUnpushed } from "./git.js";
import { checkHooks } from "./hooks.js";
import { checkIdentity } from "./identity.js";
import { checkModels } from "./models.js";
import { checkProtection } from "./protection.js";
import { checkPush } from "./push.js";
import { checkForge, checkLeases, checkNotify, checkTracker } from "./services.js";

/** In place of an epic's id, for workers and their logs. */
const EPIC = "doctor";

interface RemoteAddress {
  tips: Tips;
  base: string;
  sha: string;
}

/** Tries all that a drive depends on. It changes nothing in the working tree, and deletes the branches that it pushes. */
export async function doctor(directory: string, examination: Examination): Promise<Check[]> {
  const list = new Checklist(examination);
  await list.check("git", [], () => checkGit(directory));
  const context = await list.obtain(
    "config",
    ["git"],
    () => openContext(directory),
    ({ config }) => passed(`${fromTop(config.folder, CONFIG_FILE)} is valid.`),
  );
  try {
    const { signal } = examination;
    if (context) await withOneOffWorkers(context, EPIC, signal, (oneOff) => examine(list, context, oneOff, signal));
  } finally {
    await context?.close();
  }
  return list.close();
}

async function examine(list: Checklist, context: Context, oneOff: OneOffWorkers, signal: AbortSignal): Promise<void> {
  const { config, clone, ports } = context;
  const reach = async (): Promise<RemoteAddress> => {
    const tips = await ports.remote.tips();
    return { tips, ...(await fetchBase(context, tips)) };
  };
  const where = config.remote ? withoutCredentials(clone.url) : "This repository, which has no remote,";
  const found = await list.obtain("remote", [], reach, ({ base, sha }) =>
    passed(`${where} has ${base} at ${short(sha)}.`),
  );
  const remote = (): RemoteAddress => known(found, "a remote");
  let made: Promise<Site> | undefined;
  const site = (): Promise<Site> => {
    made ??= oneOff.checkOut(remote().sha).then((worktree) => ({ ...remote(), oneOff, worktree }));
    return made;
  };

  await list.check("unpushed", ["remote"], () => checkUnpushed(context, remote().base, remote().sha));
  await list.check("push", ["remote"], async () => checkPush(context, remote().sha, signal));
  await list.check("signing", [], () => checkSigning(context));
  await list.check("tracker", [], () => checkTracker(context, found?.tips));
  await list.check("forge", ["remote"], () => checkForge(context, remote().base));
  await list.check("protection", ["remote", "forge"], () => checkProtection(context, remote().base));
  await list.check("leases", [], () => checkLeases(context));
  await list.check("identity", ["leases"], () => checkIdentity(context));
  await list.check("evidence", ["leases"], () => checkEvidence(context));
  await list.check("contents", ["remote"], async () => checkContents(context, remote().sha));
  await list.check("sandbox", [], () => checkSandbox(config));
  await list.check("setup", ["remote", "sandbox"], async () => checkSetup(config, await site()));
  await list.check("verify", ["remote", "sandbox", "setup"], async () => checkVerify(config, await site()));
  await list.check("hooks", config.commit.hooks ? ["remote", "sandbox", "setup"] : [], () => checkHooks(context, site));
  await list.check("models", ["remote", "sandbox"], async () =>
    checkModels(config, await site(), EPIC, context.checkout.root),
  );
  await list.check("notify", [], () => checkNotify(context));
}
