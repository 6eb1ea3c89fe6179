import picomatch from "picomatch";
import { z } from "zod";
import type { GiteaClient } from "../../hosting/gitea-client.js";
import { path } from "../../hosting/rest-client.js";
import type { Obstacle, PlannedPush, Protection } from "../contract.js";

const rule = z.object({
  rule_name: z.string(),
  priority: z.number().default(0),
  enable_push: z.boolean(),
  enable_push_whitelist: z.boolean(),
  enable_force_push: z.boolean().default(false),
  require_signed_commits: z.boolean(),
  protected_file_patterns: z.string(),
});

export async function readProtection(client: GiteaClient, base: string, pushes: PlannedPush[]): Promise<Protection> {
  await client.requireAdmin();
  const branch = await client.get(client.repo + path`/branches/${base}`, z.object({ protected: z.boolean() }));
  const rules = (await client.list(`${client.repo}/branch_protections`, rule)).sort((a, b) => a.priority - b.priority);
  const obstacles = pushes.flatMap((push) => {
    // Only the first rule that matches is in force.
    const first = rules.find(({ rule_name }) => picomatch.isMatch(push.branch, rule_name, { nonegate: true }));
    return first ? obstaclesOf(first, push) : [];
  });
  const { autodetect_manual_merge: seesMerges } = await client.get(
    client.repo,
    z.object({ autodetect_manual_merge: z.boolean().optional() }),
  );
  const unseen = {
    detail: "Gitea will not notice that Drover has merged a ticket, so its pull request will stay open.",
    fix: 'In the repository\'s settings, under Pull Requests, turn on "Enable autodetect manual merge".',
  };
  return { isBaseProtected: branch.protected, obstacles, ...(seesMerges === false && { advice: unseen }) };
}

function obstaclesOf(found: z.infer<typeof rule>, { branch, signed, forced }: PlannedPush): Obstacle[] {
  const parts: [applies: boolean, what: string, isCertain: boolean][] = [
    [!found.enable_push, "no pushes", true],
    [forced && !found.enable_force_push, "no forced pushes", true],
    [!signed && found.require_signed_commits, "signed commits", true],
    [found.enable_push_whitelist, "only some may push", false],
    [found.protected_file_patterns !== "", "protected files", false],
  ];
  return parts.flatMap(([applies, what, isCertain]) =>
    applies ? { branch, rule: `${found.rule_name}: ${what}`, isCertain } : [],
  );
}
