import { z } from "zod";
import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import type { Config } from "../config/config.js";
import { journalBranch } from "../epic/model/names.js";
import { plannedBranches } from "../epic/rules/offered-branch.js";
import { DroverError } from "../errors.js";
import { gitHubAddress } from "../hosting/github-address.js";
import { GitHubClient } from "../hosting/github-client.js";
import type { Context } from "../project/context.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

const NO_DIRECT_PUSH = [
  "creation",
  "update",
  "pull_request",
  "merge_queue",
  "required_status_checks",
  "required_deployments",
];

/** One branch of each kind that Drover pushes to the team's remote, and the types of rule that would refuse it. */
function obstacles(signs: boolean, config: Config): [branch: string, rules: string[]][] {
  const bookkeeping = signs ? NO_DIRECT_PUSH : [...NO_DIRECT_PUSH, "required_signatures"];
  const named = (pattern: string): string => pattern.replace("{epic}", "E1").replace("{ticket}", "T1");
  const others = [named(config.branches.ticket), journalBranch("E1"), "drover/claims", HEARTBEAT_BRANCH];
  const rules = { ...config, workRemote: config.workRemote !== undefined };
  return plannedBranches(named(config.branches.epic), others, rules)
    .filter(({ remote }) => remote === "team")
    .map(({ name, merges }) => [
      name,
      [
        ...bookkeeping,
        ...(merges ? ["required_linear_history"] : []),
        ...(name === HEARTBEAT_BRANCH ? ["non_fast_forward"] : []),
      ],
    ]);
}

/** The base branch should be protected, and Drover's own branches must not be. */
export async function checkProtection({ config, clone, ports }: Context, base: string): Promise<Finding> {
  if (config.forge.kind === "git")
    return unchecked(`Plain git cannot say whether ${base} is protected. Drover never pushes to it.`);
  const client = new GitHubClient(gitHubAddress(config.forge, clone.url), ports.clock);
  const branch = z.object({ protected: z.boolean() });
  const guarded = (await client.rest("GET /repos/{owner}/{repo}/branches/{branch}", { branch: base }, branch))
    .protected;

  let refusals: string[] | undefined;
  try {
    refusals = await refusingRules(client, obstacles(clone.signs, config));
  } catch (error) {
    // Some plans and older servers have no rulesets.
    if (!(error instanceof DroverError)) throw error;
  }
  if (refusals?.length) {
    return failed(
      `A ruleset would refuse Drover's pushes to ${refusals.join("; ")}.`,
      `Exclude ${Object.values(config.branches)
        .map((pattern) => pattern.replace(/\/\{.*/, "/**/*").replace(/\{\w+\}/g, "*"))
        .join(
          ", ",
        )} and drover/**/* from it. If Drover's account may bypass it, add --skip protection. See also docs/team-rules.md.`,
    );
  }
  if (!guarded) {
    const detail = `${base} is not protected. Drover never pushes to it, but an agent has your rights.`;
    return warning(detail, `On GitHub, require a pull request for ${base}.`);
  }
  if (!refusals) return unchecked(`${base} is protected, but GitHub did not show the rules for Drover's own branches.`);
  return passed(
    `${base} is protected, and no ruleset is in Drover's way. Classic rules for its branches were not read.`,
  );
}

async function refusingRules(client: GitHubClient, branches: [branch: string, rules: string[]][]): Promise<string[]> {
  const refusals = [];
  for (const [branch, refusing] of branches) {
    const route = "GET /repos/{owner}/{repo}/rules/branches/{branch}";
    const rules = await client.restList(route, { branch }, z.object({ type: z.string() }));
    const types = refusing.filter((type) => rules.some((rule) => rule.type === type));
    if (types.length > 0) refusals.push(`${branch} (${types.join(", ")})`);
  }
  return refusals;
}
