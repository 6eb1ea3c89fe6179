import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { LocalHost } from "../adapters/host/local-host.js";
import { journalBranch } from "../epic/model/names.js";
import { driveLine } from "../epic/views/drive-command.js";
import { DroverError } from "../errors.js";
import { replaceFile, textOf } from "../files.js";
import { type Checkout, type RemoteAddress, remoteOf } from "../git/checkout.js";
import { Git, withoutCredentials } from "../git/git.js";
import { isSameRemote, LOCAL, localWorkDirectory, workRemoteAt } from "../git/work-remote.js";
import { commandLine } from "../words.js";
import type { Context } from "./context.js";

// An epic's work remote is fixed at sign-off. The team's remote may hold no note of that, so the checkout does.

const LIST_LIMIT_MS = 30_000;
const usedSchema = z.array(z.object({ value: z.string(), url: z.string() }));

/** A remote that may hold journals. `value` is the `workRemote` that means it, and is missing for the team's remote. */
interface Place {
  value?: string;
  remote: RemoteAddress;
}

function usedFile({ gitDirectory }: Checkout): string {
  return join(gitDirectory, "drover", "work-remotes.json");
}

function usedBy(checkout: Checkout): z.infer<typeof usedSchema> {
  try {
    return usedSchema.parse(JSON.parse(textOf(usedFile(checkout))));
  } catch {
    return [];
  }
}

/** The places other than `current` on which this checkout may have signed an epic off. */
function formerPlaces(checkout: Checkout, team: RemoteAddress, current: RemoteAddress): Place[] {
  const hasLocal = existsSync(localWorkDirectory(checkout));
  const used = usedBy(checkout).filter(({ url }) => url.includes(":") || existsSync(url));
  return [
    { remote: team },
    ...(hasLocal ? [{ value: LOCAL, remote: workRemoteAt(checkout, LOCAL) }] : []),
    ...used.map(({ value, url }) => ({ value, remote: workRemoteAt(checkout, url) })),
  ].filter(({ remote }) => !isSameRemote(remote, current));
}

function signedOffAt(epic: string, { value }: Place): string {
  const how = value === undefined ? "with no workRemote" : `with workRemote: ${value}`;
  return `${epic} was signed off ${how}, and its journal is there. drover.yaml now names another place.`;
}

function putBack({ value }: Place): string {
  return value === undefined ? "Take workRemote out of drover.yaml" : `Put "workRemote: ${value}" back in drover.yaml`;
}

/** Refuses a `workRemote` that would leave an epic behind, as far as this machine has followed it. Sends no request. */
export function refuseStrandedEpics(
  checkout: Checkout,
  team: RemoteAddress,
  current: RemoteAddress,
  homeOf: (remote: RemoteAddress) => string,
): void {
  for (const place of formerPlaces(checkout, team, current)) {
    const host = new LocalHost(homeOf(place.remote));
    const epic = host.unmergedEpics().find((id) => !host.loadFold(id)?.epic.paused);
    if (!epic) continue;
    const drive = driveLine(host.loadFold(epic)?.epic.owner?.flags ?? {}, epic);
    const pause = commandLine("drover", "pause", epic);
    const hint = `${putBack(place)}. Change it once \`${drive}\` has seen the epic merged, or after \`${pause}\`.`;
    throw new DroverError("usage", signedOffAt(epic, place), hint);
  }
}

/** For a first sign-off: refuses an epic that has a journal elsewhere, notes where this one goes, and gives warnings. */
export async function fixWorkRemote({ checkout, config, clone }: Context, epic: string): Promise<string[]> {
  const team = remoteOf(checkout, config.remote);
  const { workRemote } = config;
  const current = workRemote === undefined ? team : workRemoteAt(checkout, workRemote);
  const warnings: string[] = [];
  for (const place of formerPlaces(checkout, team, current)) {
    const git = new Git(clone.git.directory, [["safe.bareRepository", "all"], ...place.remote.settings]);
    const listing = ["ls-remote", "--heads", "origin", `refs/heads/${journalBranch(epic)}`];
    const { exitCode, stdout } = await git.attempt(listing, { timeoutMs: LIST_LIMIT_MS });
    if (stdout.length > 0)
      throw new DroverError("usage", signedOffAt(epic, place), `${putBack(place)}, or give the epic a new id.`);
    const where = withoutCredentials(place.remote.url);
    if (exitCode !== 0) warnings.push(`${where} cannot be reached, so it may hold another journal of ${epic}.`);
  }
  if (workRemote === undefined) return warnings;

  if (workRemote === LOCAL) {
    warnings.push(
      `With workRemote: local, the journal and all unfinished work are only in ${current.url}. Only this checkout can drive ${epic}, and deleting the checkout loses them.`,
    );
  } else {
    const place = { value: withoutCredentials(workRemote), url: withoutCredentials(current.url) };
    const others = usedBy(checkout).filter(({ url }) => url !== place.url);
    replaceFile(usedFile(checkout), JSON.stringify([...others, place]));
  }
  if ("approval" in config.forge && config.forge.approval === "required")
    warnings.push("With a workRemote, tickets have no pull requests, so forge.approval holds none of them back.");
  return warnings;
}
