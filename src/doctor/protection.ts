import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import type { Config } from "../config/config.js";
import { journalBranch } from "../epic/model/names.js";
import { plannedBranches } from "../epic/rules/offered-branch.js";
import type { Obstacle, PlannedPush } from "../forges/contract.js";
import { SERVICES } from "../hosting/services.js";
import type { Context } from "../project/context.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

/** One branch of each kind that Drover pushes to the team's remote. */
function plannedPushes(signed: boolean, config: Config): PlannedPush[] {
  const named = (pattern: string): string => pattern.replace("{epic}", "E1").replace("{ticket}", "T1");
  const others = [named(config.branches.ticket), journalBranch("E1"), "drover/claims", HEARTBEAT_BRANCH];
  const rules = { ...config, workRemote: config.workRemote !== undefined };
  return plannedBranches(named(config.branches.epic), others, rules)
    .filter(({ remote }) => remote === "team")
    .map(({ name, merges }) => ({ branch: name, signed, merges, forced: name === HEARTBEAT_BRANCH }));
}

/** The base branch should be protected, and Drover's own branches must not be. */
export async function checkProtection({ config, clone, forge }: Context, base: string): Promise<Finding> {
  if (config.forge.kind === "git" || !forge)
    return unchecked(`Plain git cannot say whether ${base} is protected. Drover never pushes to it.`);
  const { name } = SERVICES[config.forge.kind];
  const { isBaseProtected, obstacles, unread, advice } = await forge.protection(
    base,
    plannedPushes(clone.signs, config),
  );

  const own = Object.values(config.branches).map((it) => it.replace(/\/\{.*/, "/**/*").replace(/\{\w+\}/g, "*"));
  const exclude = `${own.join(", ")} and drover/**/* from it`;
  const certain = obstacles?.filter(({ isCertain }) => isCertain) ?? [];
  if (certain.length > 0) {
    return failed(
      `A rule would refuse Drover's pushes to ${listed(certain)}.`,
      `Exclude ${exclude}. If Drover's account may bypass it, add --skip protection. See also docs/team-rules.md.`,
    );
  }
  const concerns = [
    obstacles?.length && {
      detail: `A rule may refuse Drover's pushes to ${listed(obstacles)}.`,
      fix: `Meet it with the settings in docs/team-rules.md, or exclude ${exclude}.`,
    },
    !isBaseProtected && {
      detail: `${base} is not protected. Drover never pushes to it, but an agent has your rights.`,
      fix: `On ${name}, require a pull request for ${base}.`,
    },
    advice,
  ].flatMap((concern) => concern || []);
  if (concerns.length > 0)
    return warning(concerns.map(({ detail }) => detail).join(" "), concerns.map(({ fix }) => fix).join(" "));
  if (!obstacles)
    return unchecked(`${base} is protected, but ${name} did not show the rules for Drover's own branches.`);
  return passed(`${base} is protected, and no rule is in Drover's way. ${unread ?? ""}`.trim());
}

function listed(obstacles: Obstacle[]): string {
  const rulesOf = (name: string): Set<string> =>
    new Set(obstacles.flatMap(({ branch, rule }) => (branch === name ? rule : [])));
  const branches = new Set(obstacles.map(({ branch }) => branch));
  return [...branches].map((name) => `${name} (${[...rulesOf(name)].join(", ")})`).join("; ");
}
