import { relative } from "node:path";
import { findHooks } from "../adapters/hooks/find-hooks.js";
import { conform, ticketMessage } from "../commit-message.js";
import { HOOK_NAMES } from "../driver/ports.js";
import { committerOf } from "../git/committer.js";
import type { Context } from "../project/context.js";
import type { Site } from "./build.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

const OUTPUT_LINES = 12;
const SAMPLE = { id: "T1", title: "Add a greeting", labels: [], why: "People want one.", summary: "It says hello." };

/** Says so if the checkout has hooks that Drover will not run. With `commit.hooks`, it tries them on an empty change. */
export async function checkHooks(context: Context, site: () => Promise<Site>): Promise<Finding> {
  const { checkout, config, ports } = context;
  if (ports.hooks) return tryHooks(context, await site());
  const places = { checkout, folder: config.folder, tree: checkout.root };
  const files = HOOK_NAMES.flatMap((name) => findHooks(name, places)).map(({ file }) => relative(checkout.root, file));
  if (files.length === 0) return passed("There is no pre-commit or commit-msg hook.");
  return warning(
    `Drover will not run these hooks, so it may merge what they would refuse: ${[...new Set(files)].join(", ")}.`,
    'Set "commit: { hooks: true }" in drover.yaml.',
  );
}

async function tryHooks(context: Context, site: Site): Promise<Finding> {
  const {
    clone: { committer },
    config,
  } = context;
  const { oneOff, worktree, sha } = site;
  const message = conform(ticketMessage(SAMPLE, committer.style), committer);
  const branch = config.branches.ticket.replaceAll("{epic}", "E1").replaceAll("{ticket}", SAMPLE.id);
  const ran: string[] = [];
  for (const name of HOOK_NAMES) {
    await worktree.reset(sha);
    const outcome = await oneOff.hook(worktree, name, { base: sha, branch, message });
    if (outcome.kind === "stopped") return unchecked("It was stopped.");
    if (outcome.kind === "environment") return failed(outcome.error, "Put that right on this machine.");
    if (outcome.kind === "passed") ran.push(name);
    if (outcome.kind !== "failed") continue;
    const output = outcome.output.split("\n").slice(-OUTPUT_LINES).join("\n");
    if (name === "pre-commit")
      return warning(
        `The pre-commit hook fails with nothing staged:\n${output}`,
        'Have "setup" install what it needs.',
      );
    return failed(
      `The commit-msg hook refuses a message such as Drover writes, "${message.split("\n")[0]}":\n${output}`,
      await cure(context, site, branch),
    );
  }
  if (ran.length > 0) return passed(`These pass with nothing staged: ${ran.join(", ")}.`);
  return warning(
    '"commit.hooks" is set, but no pre-commit or commit-msg hook was found.',
    "Check yours in, or install them.",
  );
}

/** Tries the other styles and sign-offs on the commit-msg hook, the smallest change first. */
async function cure({ checkout, config }: Context, { oneOff, worktree, sha }: Site, branch: string): Promise<string> {
  const style = config.commit.style === "plain" ? "conventional" : "plain";
  const signoff = !config.commit.signoff;
  for (const change of [{ style }, { signoff }, { style, signoff }] as const) {
    const rules = committerOf(checkout.config, { ...config.commit, ...change });
    const message = conform(ticketMessage(SAMPLE, rules.style), rules);
    await worktree.reset(sha);
    if ((await oneOff.hook(worktree, "commit-msg", { base: sha, branch, message })).kind !== "passed") continue;
    const keys = Object.entries(change).map(([key, value]) => `commit.${key}: ${value}`);
    return `It passed with these settings. Put them in drover.yaml:\n${keys.join("\n")}`;
  }
  return 'No other style or sign-off passed either. Have "setup" install what the hook needs. If it wants more of a message, have agents commit their own work, or turn "commit.hooks" off.';
}
