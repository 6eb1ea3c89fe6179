import { z } from "zod";
import type { GitLabClient } from "../../hosting/gitlab-client.js";
import { path } from "../../hosting/rest-client.js";
import { unlessOutage } from "../../hosting/retry.js";
import type { Obstacle, PlannedPush, Protection } from "../contract.js";

const DEVELOPER = 30;

const protectedBranch = z.object({
  name: z.string(),
  allow_force_push: z.boolean(),
  push_access_levels: z.array(z.object({ access_level: z.number().nullable() })),
});
type ProtectedBranch = z.infer<typeof protectedBranch>;

/** The push rules that may refuse a push, by what is in it. A rule that is off is false, empty or 0. */
const PUSH_RULES = [
  "commit_message_regex",
  "commit_message_negative_regex",
  "branch_name_regex",
  "author_email_regex",
  "member_check",
  "commit_committer_check",
  "commit_committer_name_check",
  "reject_non_dco_commits",
];

export async function readProtection(client: GitLabClient, base: string, pushes: PlannedPush[]): Promise<Protection> {
  const branch = await client.get(path`/repository/branches/${base}`, z.object({ protected: z.boolean() }));
  const guarded = await client.list("/protected_branches", protectedBranch).catch(unlessOutage(undefined));
  // Only a paid plan has push rules, and only a Maintainer may read them.
  const rules = await client
    .get("/push_rule", z.record(z.string(), z.unknown()).nullable())
    .catch(unlessOutage(undefined));
  return {
    isBaseProtected: branch.protected,
    obstacles: guarded && pushes.flatMap((push) => [...ofBranch(push, guarded), ...ofPushRules(push, rules ?? {})]),
    ...(rules === undefined && {
      unread: "Push rules were not read: GitLab shows them only to a Maintainer on a paid plan.",
    }),
  };
}

/** Where several patterns match, the most permissive holds. Drover's account may be more than a Developer. */
function ofBranch({ branch, forced }: PlannedPush, guarded: ProtectedBranch[]): Obstacle[] {
  const matching = guarded.filter(({ name }) => matches(name, branch));
  if (matching.length === 0) return [];
  const levels = matching.flatMap((each) => each.push_access_levels.map(({ access_level }) => access_level));
  const isCertain = levels.every((level) => level === 0) || (forced && !matching.some((each) => each.allow_force_push));
  const rule = `protected as ${matching.map(({ name }) => name).join(" and ")}`;
  return isCertain || !levels.includes(DEVELOPER) ? [{ branch, rule, isCertain }] : [];
}

function ofPushRules({ branch, signed }: PlannedPush, rules: Record<string, unknown>): Obstacle[] {
  return [
    ...(rules.reject_unsigned_commits && !signed ? [{ branch, rule: "reject_unsigned_commits", isCertain: true }] : []),
    ...PUSH_RULES.filter((rule) => rules[rule]).map((rule) => ({ branch, rule, isCertain: false })),
  ];
}

/** A star stands for anything, slashes too. */
function matches(pattern: string, branch: string): boolean {
  const parts = pattern.split(/\*+/).map((part) => part.replace(/\W/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(branch);
}
