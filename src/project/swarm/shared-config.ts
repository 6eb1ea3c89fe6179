import { stringify } from "yaml";
import { z } from "zod";
import { commitTree, treeWith } from "../../adapters/clone/history.js";
import { CONFIG_FILE } from "../../config/project-folder.js";
import { plain } from "../../config/spelling.js";
import { parseYaml } from "../../config/yaml.js";
import { DroverError } from "../../errors.js";
import { withoutCredentials } from "../../git/git.js";
import type { Tips } from "../../journal/port.js";
import { fromTop } from "../../project-paths.js";
import type { Context } from "../context.js";

/** Only a driver reads these, and a URL in them may be a secret. */
const PRIVATE = ["notify", "heartbeat"];
const ADDRESSES = ["leases", "evidence"];

export interface Shared {
  /** What a volunteer clones. */
  branch: string;
  hasConfig: boolean;
  isPushed: boolean;
}

/** What tells one project of a monorepo from another, in the name of a branch or a file. */
export function suffixOf(folder: string | undefined): string {
  return folder ? `-${folder.replace(/[^\w-]+/g, "-")}` : "";
}

/**
 * Sees to it that a volunteer's clone has this drover.yaml. Drover never pushes to the base branch, so until that has
 * the file, a branch of Drover's own has the base's files with it.
 */
export async function shareConfig(context: Context, yaml: string, base: string, tips: Tips): Promise<Shared> {
  const { clone, config, ports } = context;
  const branch = `drover/swarm${suffixOf(config.folder)}`;
  const [baseTip = base, tip] = [tips.get(base), tips.get(branch)];
  const path = fromTop(config.folder, CONFIG_FILE);
  const onBase = await clone.git.attempt(["cat-file", "blob", `${baseTip}:${path}`], { mayFail: true });
  const isOnBase = onBase.stdout.toString().replaceAll("\r\n", "\n") === yaml.replaceAll("\r\n", "\n");
  // With a work remote, the remote that volunteers clone gets no branch of Drover's.
  if (config.workRemote || (isOnBase && !tip)) return { branch: base, hasConfig: isOnBase, isPushed: false };
  const toClone = { branch: isOnBase ? base : branch, hasConfig: true };

  // Those who cloned the branch earlier get each change with `git pull`.
  if (tip) await ports.remote.fetch([branch]);
  const tree = await treeWith(clone, baseTip, path, forVolunteers(yaml), ["--replace"]);
  if (tip && tree === (await clone.git.run(["rev-parse", `${tip}^{tree}`]))) return { ...toClone, isPushed: false };
  const to = await commitTree(clone, tree, [tip ?? baseTip], `Share ${CONFIG_FILE} with volunteers [skip ci]`);
  if (await ports.remote.push([{ branch, from: tip ?? null, to }])) return { ...toClone, isPushed: true };
  throw new DroverError("failure", `Someone else has just changed ${branch} on the remote.`, "Run this again.");
}

/** It is written afresh from the settings, so that no comment, anchor or merge key can carry a secret along. */
export function forVolunteers(yaml: string): string {
  const settings = parseYaml(yaml.replace(/\r\n?/g, "\n"), z.record(z.string(), z.unknown()), CONFIG_FILE);
  const shared = Object.entries(settings).flatMap(([key, value]) => {
    if (PRIVATE.includes(plain(key))) return [];
    if (!ADDRESSES.includes(plain(key)) || typeof value !== "string") return [[key, value]];
    return [[key, withoutCredentials(value).replace(/^(postgres[^?]*)\?.*/s, "$1")]];
  });
  return stringify(Object.fromEntries(shared), { schema: "failsafe", customTags: ["null"], lineWidth: 0 });
}
