import { z } from "zod";
import { DroverError } from "../../errors.js";
import type { GitHubClient } from "../../hosting/github-client.js";
import type { Obstacle, PlannedPush, Protection } from "../contract.js";

const NO_DIRECT_PUSH = [
  "creation",
  "update",
  "pull_request",
  "merge_queue",
  "required_status_checks",
  "required_deployments",
  "workflows",
  "code_scanning",
];
/** These cannot refuse what Drover pushes, unless `refusing` names them. */
const HARMLESS = [
  "deletion",
  "copilot_code_review",
  "required_signatures",
  "required_linear_history",
  "non_fast_forward",
];

/** The types of rule that would refuse the push, whatever is in it. */
function refusing({ signed, merges, forced }: PlannedPush): string[] {
  return [
    ...NO_DIRECT_PUSH,
    ...(signed ? [] : ["required_signatures"]),
    ...(merges ? ["required_linear_history"] : []),
    ...(forced ? ["non_fast_forward"] : []),
  ];
}

export async function readProtection(client: GitHubClient, base: string, pushes: PlannedPush[]): Promise<Protection> {
  const route = "GET /repos/{owner}/{repo}/branches/{branch}";
  const branch = await client.rest(route, { branch: base }, z.object({ protected: z.boolean() }));
  const obstacles = await rulesFor(client, pushes).catch((error: unknown) => {
    // Some plans and older servers have no rulesets.
    if (error instanceof DroverError) return undefined;
    throw error;
  });
  return { isBaseProtected: branch.protected, obstacles, unread: "Classic rules for its branches were not read." };
}

/** Any other type, such as a pattern for messages, `max_ref_updates` or one that GitHub adds later, may refuse it. */
async function rulesFor(client: GitHubClient, pushes: PlannedPush[]): Promise<Obstacle[]> {
  const obstacles: Obstacle[] = [];
  for (const push of pushes) {
    const { branch } = push;
    const route = "GET /repos/{owner}/{repo}/rules/branches/{branch}";
    for (const { type: rule } of await client.restList(route, { branch }, z.object({ type: z.string() }))) {
      const isCertain = refusing(push).includes(rule);
      if (isCertain || !HARMLESS.includes(rule)) obstacles.push({ branch, rule, isCertain });
    }
  }
  return obstacles;
}
